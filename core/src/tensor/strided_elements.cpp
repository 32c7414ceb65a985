#include "tensor/strided_elements.hpp"

#include <cstring>

#include "base/vectors.hpp"

namespace tl::core {
namespace {

template <std::int64_t Size>
void copy_row(std::byte* __restrict to, std::int64_t to_stride, const std::byte* __restrict from,
              std::int64_t from_stride, std::int64_t count) {
  if (to_stride == 1 && from_stride == 1) {
    std::memcpy(to, from, count * Size);
  } else if (to_stride == 1 && from_stride == 0) {
    for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * Size, from, Size);
  } else {
    for (std::int64_t i = 0; i < count; ++i)
      std::memcpy(to + i * to_stride * Size, from + i * from_stride * Size, Size);
  }
}

}  // namespace

StridedElements::StridedElements(Block& tensor, Dims shape)
    : first_(static_cast<std::byte*>(tensor.elements())), size_(size_of(tensor.element_type())) {
  visit_size(size_, [&]<std::int64_t Size> {
    copy_row_ = Vectorised<copy_row<Size>>::on(tensor.registry->instruction_set);
  });
  add_broadcast_axes(layout_, shape, std::array<const tl_tensor*, 1>{&tensor});
}

void* StridedElements::read(std::int64_t begin, std::int64_t count, void* scratch) const {
  const auto [extent, stride] = layout_.innermost();
  if (stride[0] == 1 && (layout_.rank <= 1 || begin % extent + count <= extent)) return at(begin);
  gather(begin, count, scratch);
  return scratch;
}

void StridedElements::gather(std::int64_t begin, std::int64_t count, void* to) const {
  auto* next = static_cast<std::byte*>(to);
  const std::int64_t stride = layout_.innermost().stride[0];
  layout_.for_each_row(begin, begin + count, [&](Offsets<1> row, std::int64_t length) {
    copy_row_(std::exchange(next, next + length * size_), 1, first_ + row[0] * size_, stride,
              length);
  });
}

void StridedElements::scatter(std::int64_t begin, std::int64_t count, const void* from) const {
  const auto* next = static_cast<const std::byte*>(from);
  const std::int64_t stride = layout_.innermost().stride[0];
  layout_.for_each_row(begin, begin + count, [&](Offsets<1> row, std::int64_t length) {
    copy_row_(first_ + row[0] * size_, stride, std::exchange(next, next + length * size_), 1,
              length);
  });
}

}  // namespace tl::core
