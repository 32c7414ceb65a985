#pragma once

#include <algorithm>
#include <cstdint>
#include <tl/shape.hpp>
#include <vector>

namespace gpu {

enum class Reduction : std::uint8_t { sum, mean, sum_squares, prod, max, min, argmax };

/// Those along which `target` would broadcast to `source`.
inline std::vector<bool> axes_summed(tl::Dims source, tl::Dims target) {
  std::vector<bool> reduced(source.size(), true);
  std::transform(target.rbegin(), target.rend(), reduced.rbegin(),
                 [](std::int64_t extent) { return extent == 1; });
  return reduced;
}

}  // namespace gpu
