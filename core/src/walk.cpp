#include "walk.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "runtime.hpp"
#include "vectors.hpp"

namespace tl::core {
namespace {

template <std::int64_t Size>
void copy_run(std::byte* __restrict to, std::int64_t to_step, const std::byte* __restrict from,
              std::int64_t from_step, std::int64_t count) {
  if (to_step == Size && from_step == Size) {
    std::memcpy(to, from, count * Size);
  } else if (to_step == Size && from_step == 0) {
    for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * Size, from, Size);
  } else {
    for (std::int64_t i = 0; i < count; ++i)
      std::memcpy(to + i * to_step, from + i * from_step, Size);
  }
}

}  // namespace

bool broadcasts_to(Dims from, Dims to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](std::int64_t a, std::int64_t b) { return a == b || a == 1; });
}

Walk::Walk(const Tensor& tensor, Dims shape)
    : first_(static_cast<std::byte*>(const_cast<void*>(tensor.bytes()))),
      size_(size_of(tensor.dtype())) {
  visit_size(size_, [&]<std::int64_t Size> {
    copy_ = Vectorised<copy_run<Size>>::on(instruction_set_of(tensor));
  });
  const tl_view& view = tensor.handle()->view;
  for (std::int32_t axis = shape.rank() - 1, own = view.ndim - 1; axis >= 0; --axis, --own) {
    if (shape[axis] == 1) continue;
    const std::int64_t step = own < 0 || view.shape[own] == 1 ? 0 : view.strides[own] * size_;
    if (!axes_.empty() && step == axes_.back().step * axes_.back().extent) {
      axes_.back().extent *= shape[axis];
    } else {
      axes_.push_back({shape[axis], step});
    }
  }
  if (axes_.empty()) axes_.push_back({1, size_});
}

template <class Run>
void Walk::for_each_run(std::int64_t begin, std::int64_t count, Run run) const {
  std::array<std::int64_t, TL_MAX_RANK> index;
  const Axis inner = axes_[0];
  std::int64_t column = begin % inner.extent;
  std::int64_t rest = begin / inner.extent;
  std::int64_t row = 0;  // in bytes
  for (std::size_t axis = 1; axis < axes_.size(); ++axis) {
    index[axis] = rest % axes_[axis].extent;
    rest /= axes_[axis].extent;
    row += index[axis] * axes_[axis].step;
  }
  for (std::int64_t done = 0; done < count; column = 0) {
    const std::int64_t length = std::min(inner.extent - column, count - done);
    run(first_ + row + column * inner.step, done, length);
    done += length;
    for (std::size_t axis = 1; axis < axes_.size(); ++axis) {
      row += axes_[axis].step;
      if (++index[axis] < axes_[axis].extent) break;
      row -= axes_[axis].step * axes_[axis].extent;
      index[axis] = 0;
    }
  }
}

std::byte* Walk::adjacent_within_row(std::int64_t begin, std::int64_t count) const {
  std::byte* found = nullptr;
  if (axes_[0].step == size_ && begin % axes_[0].extent + count <= axes_[0].extent) {
    for_each_run(begin, count,
                 [&](std::byte* run, auto /*done*/, auto /*length*/) { found = run; });
  }
  return found;
}

const void* Walk::read(std::int64_t begin, std::int64_t count, void* scratch) const {
  if (const void* in_place = adjacent(begin, count)) return in_place;
  gather(begin, count, scratch);
  return scratch;
}

std::int64_t Walk::fit_tile(std::int64_t tile) const {
  constexpr std::int64_t widest_vector = 64;
  const std::int64_t unit =
      period() == 0 || period() > tile ? 0 : std::lcm(period(), widest_vector);
  return unit == 0 || unit > tile ? tile : tile / unit * unit;
}

void Walk::gather(std::int64_t begin, std::int64_t count, void* to) const {
  for_each_run(begin, count, [&](std::byte* run, std::int64_t done, std::int64_t length) {
    copy_(static_cast<std::byte*>(to) + done * size_, size_, run, axes_[0].step, length);
  });
}

void Walk::scatter(std::int64_t begin, std::int64_t count, const void* from) const {
  for_each_run(begin, count, [&](std::byte* run, std::int64_t done, std::int64_t length) {
    copy_(run, axes_[0].step, static_cast<const std::byte*>(from) + done * size_, size_, length);
  });
}

}  // namespace tl::core
