#include "engine/snapshots.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "engine/builtins.hpp"
#include "tensor/strided_elements.hpp"
#include "tl/parallel.hpp"

namespace tl::core {
namespace {

bool has_same_bytes(const Tensor& tensor, const Tensor& copy) {
  const StridedElements original(block(tensor), tensor.shape());
  const StridedElements copied(block(copy), tensor.shape());
  const std::int64_t size = size_of(tensor.dtype());
  std::atomic<bool> is_same = true;
  const auto compare = [&](std::int64_t begin, std::int64_t end) {
    std::array<std::array<std::byte, 16 << 10>, 2> scratch;
    for (std::int64_t count = 0; begin < end && is_same; begin += count) {
      count = std::min(std::ssize(scratch[0]) / size, end - begin);
      if (std::memcmp(original.read(begin, count, scratch[0].data()),
                      copied.read(begin, count, scratch[1].data()), count * size) != 0) {
        is_same = false;
      }
    }
  };
  Host::of(tensor.host()).pool.parallel_for(tensor.numel(), parallel_grain, compare);
  return is_same;
}

bool is_copy_for(const Tensor& copy, const Tensor& tensor) {
  return copy.defined() && copy.host() == tensor.host() && copy.dtype() == tensor.dtype();
}

/// A tensor's elements in the order of memory, without those that a broadcast repeats.
struct Footprint {
  explicit Footprint(const Tensor& x) : order(x.handle()->view) {
    for (const std::int64_t axis : order.axes()) {
      const std::int64_t last = extents.emplace_back(x.shape()[axis]) - 1;
      span += last * strides.emplace_back(std::abs(x.strides()[axis]));
      lowest += last * std::min<std::int64_t>(x.strides()[axis], 0);
    }
  }

  Tensor in(const Tensor& memory, std::int64_t offset) const {
    return make_view(memory, dims(extents), dims(strides), offset);
  }

  MemoryOrder order;
  SmallShape extents;
  SmallShape strides;
  std::int64_t lowest = 0;  ///< in elements from the tensor's first
  std::int64_t span = 1;
};

}  // namespace

Tensor Snapshots::Entry::hand_out(const Tensor& wrapped, Dims strides, std::int64_t offset) {
  // A fused pass reads one tensor once, however many of its ops use it.
  if (!latest.defined() || latest.id() != wrapped.id())
    latest = with_identity_of(make_view(copy, wrapped.shape(), strides, offset), wrapped);
  return latest;
}

Tensor Snapshots::of(Executor& executor, const Tensor& wrapped) {
  // Comparing on a device would mean waiting for it.
  if (!wrapped.is_on_cpu() || wrapped.numel() == 0) return duplicate(executor, wrapped);
  const Footprint footprint(wrapped);
  const Tensor elements = footprint.in(wrapped, footprint.lowest);
  const auto address = reinterpret_cast<std::intptr_t>(elements.bytes());
  const std::int64_t size = size_of(wrapped.dtype());

  if (auto after = blocks_.upper_bound(address); after != blocks_.begin()) {
    auto& [start, entry] = *--after;
    const std::int64_t offset = (address - start) / size;
    if (is_copy_for(entry.copy, wrapped) && offset + footprint.span <= entry.copy.numel() &&
        has_same_bytes(elements, footprint.in(entry.copy, offset))) {
      return entry.hand_out(wrapped, wrapped.strides(), offset - footprint.lowest);
    }
  }
  if (elements.is_contiguous()) {
    blocks_.erase(blocks_.lower_bound(address),
                  blocks_.lower_bound(address + footprint.span * size));
    Entry& entry = blocks_[address] = {converted(executor, elements, elements.dtype())};
    return entry.hand_out(wrapped, wrapped.strides(), -footprint.lowest);
  }

  decltype(scattered_)::key_type key{address};
  key.insert(key.end(), footprint.extents.begin(), footprint.extents.end());
  key.insert(key.end(), footprint.strides.begin(), footprint.strides.end());
  Entry& entry = scattered_[key];
  if (!is_copy_for(entry.copy, wrapped) || !has_same_bytes(elements, entry.copy))
    entry = {converted(executor, elements, elements.dtype())};
  SmallShape strides(wrapped.shape().size(), 0);
  std::int64_t offset = 0;
  for (std::size_t i = 0; const std::int64_t axis : footprint.order.axes()) {
    const std::int64_t stride = entry.copy.strides()[i++];
    strides[axis] = wrapped.strides()[axis] < 0 ? -stride : stride;
    if (strides[axis] < 0) offset += (wrapped.shape()[axis] - 1) * stride;
  }
  return entry.hand_out(wrapped, dims(strides), offset);
}

}  // namespace tl::core
