#pragma once

#include "elementwise.hpp"
#include "program.hpp"

namespace tl::core {

/// Refuses a program that, on a few sample elements, is plainly not what the op's CPU loop
/// computes. A formula can tell its number types apart, and nothing else would show that it had.
void check_trace(Runtime& runtime, const Program& program, const Loop& loop,
                 const LoopOperands& inputs, const LoopOperands& outputs);

}  // namespace tl::core
