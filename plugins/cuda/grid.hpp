#pragma once

#include <cstdint>
#include <limits>
#include <tl/shape.hpp>

namespace tl_cuda {

inline constexpr int block_size = 256;

/// The blocks that hold so many threads.
inline unsigned grid_for(std::int64_t threads) {
  const std::int64_t blocks = tl::divide_up(threads, block_size);
  if (blocks > std::numeric_limits<int>::max()) {
    tl::fail(tl::ErrorKind::shape, "the tensor is too large for one launch");
  }
  return static_cast<unsigned>(blocks);
}

}  // namespace tl_cuda
