#pragma once

#include <cstddef>
#include <cstdint>

#include "tensor/storage.hpp"
#include "tl/strided_layout.hpp"

namespace tl::core {

/// A CPU tensor's elements, in the row-major order of a non-empty shape that it broadcasts to.
class StridedElements {
 public:
  StridedElements(Block& tensor, Dims shape);

  bool is_dense() const { return layout_.rank <= 1 && layout_.innermost().stride[0] == 1; }
  /// After how many elements a broadcast tensor repeats, or 0 if it does not.
  std::int64_t period() const {
    const StridedAxis<1> outermost =
        layout_.rank > 1 ? layout_.axes[layout_.rank - 1] : layout_.innermost();
    return outermost.stride[0] == 0 ? layout_.count / outermost.extent : 0;
  }

  /// Where element `position` is.
  std::byte* at(std::int64_t position) const {
    return first_ + layout_.locate(position)[0] * size_;
  }
  /// Elements `begin` to `begin + count`: in place if they are adjacent, or else in `scratch`.
  void* read(std::int64_t begin, std::int64_t count, void* scratch) const;
  void gather(std::int64_t begin, std::int64_t count, void* to) const;
  void scatter(std::int64_t begin, std::int64_t count, const void* from) const;

 private:
  using CopyRow = void (*)(std::byte* to, std::int64_t to_stride, const std::byte* from,
                           std::int64_t from_stride, std::int64_t count);

  CopyRow copy_row_ = nullptr;
  std::byte* first_;
  std::int64_t size_;
  StridedLayout<1> layout_;
};

}  // namespace tl::core
