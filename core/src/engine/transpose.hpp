#pragma once

#include "tensor/storage.hpp"

namespace tl::core {

/// Copies tile by tile, if the two CPU tensors lie in memory along different axes. Otherwise it
/// returns false. The source broadcasts to the target, whose axes are in the order of its memory.
bool copy_if_transposed(Block& target, Block& source);

/// Whether reading its rows would take one element from each cache line, so that it is quicker to
/// make a contiguous copy first.
bool is_worth_transposing(const Block& tensor);

}  // namespace tl::core
