#pragma once

#include <vector>

#include "support.hpp"

namespace test {

/// One way to call an op.
struct Sample {
  std::vector<tl::Shape> shapes;  ///< of its inputs
  tl::Attributes attributes;
  std::pair<int, int> indices{};  ///< the range of an integer input's values
};

/// Calls whose main operand is about m by n. An op that is not listed gets every input in that
/// shape, and fails the tests until it is listed if that does not suit it.
std::vector<Sample> samples_for(const tl::OpDescription& op, DType dtype, std::int64_t m,
                                std::int64_t n);

}  // namespace test
