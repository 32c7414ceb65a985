#pragma once

// Cutting a contiguous array into lines along one of its axes.

#include <algorithm>
#include <cstring>
#include <tl/prefetch.hpp>
#include <tl/tensor.hpp>

#include "lines.hpp"

namespace activations {

/// An array of (outer, length, inner), whose rows run along the middle axis, taken a bundle of rows
/// at a time.
template <class T>
class Bundles {
 public:
  static constexpr std::int64_t width = Lanes<T>::width;
  /// Shorter rows go one to a lane.
  static constexpr std::int64_t shortest_alone = 49;
  /// Adjacent columns are moved together, in whole cache lines.
  static constexpr std::int64_t most_columns = 256 / sizeof(T);

  struct Bundle {
    std::int64_t offset;
    std::int64_t rows;
  };

  Bundles(std::int64_t outer, std::int64_t length, std::int64_t inner)
      : length(length),
        step(inner),
        row_step(inner == 1 ? length : 1),
        most_rows(inner > 1                 ? std::min(most_columns, inner)
                  : length < shortest_alone ? width
                                            : 1),
        planes_(inner == 1 ? 1 : outer),
        rows_(inner == 1 ? outer : inner),
        across_(tl::divide_up(rows_, most_rows)) {}

  std::int64_t count() const { return planes_ * across_; }
  bool are_long_rows() const { return step == 1 && length >= shortest_alone; }
  Bundle operator[](std::int64_t index) const {
    if (are_long_rows()) return {index * length, 1};
    const std::int64_t row = index % across_ * most_rows;
    return {index / across_ * length * step + row * row_step, std::min(most_rows, rows_ - row)};
  }

  const std::int64_t length;
  const std::int64_t step;      ///< along a row
  const std::int64_t row_step;  ///< from one row of a bundle to the next
  const std::int64_t most_rows;

 private:
  std::int64_t planes_;
  std::int64_t rows_;  // in each plane
  std::int64_t across_;
};

/// One thread's hold on one bundle of an array. Whatever is not in whole vectors is in a buffer.
template <class T>
class Window {
  using Bundle = typename Bundles<T>::Bundle;
  static constexpr std::int64_t width = Lanes<T>::width;

 public:
  Window(const Bundles<T>& bundles, const tl::Tensor& array, T padding = 0)
      : bundles_(bundles), array_(const_cast<T*>(array.data<T>())), padding_(padding) {
    if (bundles.are_long_rows()) return;
    const std::int64_t lines = tl::divide_up(bundles.most_rows, width);
    storage_ = tl::empty_like(array, {lines, spacing(), width}, array.dtype());
    buffer_ = storage_.mutable_span<T>().data();
  }
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;

  void read(Bundle bundle) {
    if ((bundles_.are_long_rows() ? bundles_.length : bundle.rows) % width != 0) {
      std::fill_n(lane(bundle.rows / width * width, 0), spacing() * width, padding_);
    }
    for_each_run(bundle, [](T* array, T* buffer, auto count) { move(buffer, array, count); });
  }
  void write(Bundle bundle) {
    for_each_run(bundle, [](T* array, T* buffer, auto count) { move(array, buffer, count); });
  }

  /// The line that holds this row of the bundle, and those in the other lanes.
  Line<T> line(Bundle bundle, std::int64_t row) const {
    const std::int64_t length = bundles_.length;
    if (!bundles_.are_long_rows()) return {lane(row, 0), length, nullptr, false, 0};
    constexpr std::int64_t longest_prefetched = 8192 / sizeof(T);  // four of them fit the L1 cache
    return {array_ + bundle.offset, length / width, length % width != 0 ? lane(0, 0) : nullptr,
            true, length <= longest_prefetched ? length : 0};
  }

 private:
  static void move(T* to, const T* from, auto count) { std::memcpy(to, from, count * sizeof(T)); }

  /// Of the lines in the buffer, in vectors. It is odd, or they might share sets of the cache.
  std::int64_t spacing() const { return bundles_.are_long_rows() ? 1 : bundles_.length | 1; }
  T* lane(std::int64_t row, std::int64_t i) const {
    return buffer_ + (row / width * spacing() + i) * width + row % width;
  }

  void for_each_run(Bundle bundle, auto run) const {
    T* const first = array_ + bundle.offset;
    const std::int64_t length = bundles_.length;
    if (bundles_.are_long_rows()) {
      if (const std::int64_t rest = length % width) run(first + length - rest, lane(0, 0), rest);
      return;
    }
    const std::int64_t step = bundles_.step;
    const std::int64_t whole = step == 1 ? 0 : bundle.rows / width * width;
    T* const buffer = lane(0, 0);
    const std::int64_t between = spacing();
    for (std::int64_t i = 0; whole != 0 && i < length; ++i) {
      constexpr std::int64_t rows_ahead = 8;
      tl::detail::prefetch(first + (i + rows_ahead) * step, whole * sizeof(T));
      for (std::int64_t row = 0; row < whole; row += width) {
        run(first + i * step + row, buffer + row * between + i * width,
            std::integral_constant<std::int64_t, width>());
      }
    }
    for (std::int64_t row = whole; row < bundle.rows; ++row) {
      T* const from = first + row * bundles_.row_step;
      T* const to = lane(row, 0);
      for (std::int64_t i = 0; i < length; ++i)
        run(from + i * step, to + i * width, std::integral_constant<std::int64_t, 1>());
    }
  }

  const Bundles<T>& bundles_;
  T* array_;
  T padding_;
  tl::MutableTensor storage_;
  std::array<T, width> tail_;  // all the buffer that a long row needs
  T* buffer_ = tail_.data();
};

}  // namespace activations
