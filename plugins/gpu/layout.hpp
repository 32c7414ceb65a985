#pragma once

#include <tl/abi.h>

#include <span>
#include <tl/strided_layout.hpp>

namespace gpu {

inline constexpr int most_operands = 2 * TL_MAX_LOOP_INPUTS + 1;
using Loops = tl::StridedLayout<most_operands>;

/// Over a shape that the operands broadcast to. There is at least one loop.
inline void lay_out(Loops& loops, tl::Dims shape, std::span<const tl_tensor* const> operands) {
  tl::add_broadcast_axes(loops, shape, operands);
  // One element is as contiguous as any, and so needs no kernel of its own.
  loops.axes[0] = loops.innermost();
  loops.rank = std::max(loops.rank, 1);
}

}  // namespace gpu
