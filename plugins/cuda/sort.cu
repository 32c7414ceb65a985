#include <bit>
#include <cub/device/device_radix_sort.cuh>

#include "launch.cuh"
#include "sort.hpp"

namespace tl_cuda {

std::pair<tl::Tensor, tl::Tensor> sort_pairs(const tl::Tensor& keys, const tl::Tensor& values,
                                             std::uint64_t largest) {
  const tl::MutableTensor sorted_keys = tl::empty_like(keys);
  const tl::MutableTensor sorted_values = tl::empty_like(values);
  std::size_t room = 0;
  const auto sort_in = [&](void* scratch) {
    check(
        cub::DeviceRadixSort::SortPairs(
            scratch, room, elements<std::uint64_t>(keys), writable<std::uint64_t>(sorted_keys),
            elements<std::uint64_t>(values), writable<std::uint64_t>(sorted_values), keys.numel(),
            0, static_cast<int>(std::bit_width(largest)), static_cast<cudaStream_t>(keys.stream())),
        "sort");
  };
  sort_in(nullptr);  // only sets `room`
  sort_in(
      writable<void>(tl::empty_like(keys, {static_cast<std::int64_t>(room)}, tl::DType::uint8)));
  return {sorted_keys, sorted_values};
}

}  // namespace tl_cuda
