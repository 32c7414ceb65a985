#pragma once

// Reading the windows' starts on the CPU.

#include <algorithm>
#include <limits>

#include "windows.hpp"

namespace indexing {

/// The indices as int64, with each start's numbers adjacent. The i-th of those goes through
/// `adjust(number, i)`.
template <class Adjust>
tl::Tensor read_starts(const tl::Tensor& indices, std::int64_t vector_axis, Adjust adjust) {
  const bool has_vectors = vector_axis < indices.ndim();
  tl::MutableTensor starts = tl::copy_as(
      has_vectors ? tl::view_with_last_axis(indices, vector_axis) : indices, tl::DType::int64);
  const std::int64_t length = has_vectors ? indices.shape(vector_axis) : 1;
  const bool may_have_wrapped = indices.dtype() == tl::DType::uint64;
  std::int64_t* numbers = starts.mutable_span<std::int64_t>().data();
  const auto adjust_range = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t at = begin, i = begin % length; at < end;
         ++at, i = i + 1 == length ? 0 : i + 1) {
      const bool is_huge = may_have_wrapped && numbers[at] < 0;
      numbers[at] = adjust(is_huge ? std::numeric_limits<std::int64_t>::max() : numbers[at], i);
    }
  };
  tl::parallel_for(indices.host(), starts.numel(), tl::parallel_grain, adjust_range);
  return starts;
}

/// Moves each window the least that brings it wholly inside x.
inline tl::Tensor clamped_starts(const tl::Tensor& x, const tl::Tensor& indices,
                                 const Windows& windows) {
  tl::Shape last;
  for (const std::int64_t axis : windows.start_axes)
    last.push_back(x.shape()[axis] - windows.sizes[axis]);
  return read_starts(indices, windows.vector_axis, [&](std::int64_t start, std::int64_t i) {
    return std::clamp<std::int64_t>(start, 0, last[i]);
  });
}

}  // namespace indexing
