#pragma once

#include <span>
#include <vector>

#include "program.hpp"

namespace tl::core {

/// Roughly what a device would give for one element of each operand, by the C library's functions.
/// A nonzero `noise` seeds errors of a few ULP in each step, which show how much rounding matters.
/// Throws for an integer division by zero.
std::vector<tl_constant> estimate(const Program& program, std::span<const tl_constant> operands,
                                  unsigned noise);

}  // namespace tl::core
