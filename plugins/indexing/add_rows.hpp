#pragma once

// The commonest scatter: each index names a row of x, to which a row of updates is added. It has
// the bits of the general way, without the cost that that has for each index.

#include <algorithm>
#include <numeric>
#include <tl/parallel.hpp>
#include <vector>

#include "windows.hpp"

namespace indexing {

template <class T>
struct RowSums {
  const T* x;
  const T* updates;
  T* out;
  std::span<const std::int64_t> indices;
  std::int64_t rows;
  std::int64_t width;

  bool is_inside(std::int64_t index) const {
    return static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(rows);
  }

  void add_numbers() const {
    std::vector<double> sums(x, x + rows);
    const std::size_t count = indices.size();
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) {
      if (is_inside(indices[i])) sums[indices[i]] += updates[i];
    }
    std::copy(sums.begin(), sums.end(), out);
  }

  void add_rows(const tl_host* host) const {
    // For each row, a list of its updates in order.
    std::vector<std::int64_t> first(rows, -1);
    std::vector<std::int64_t> next(indices.size());
    for (auto i = std::ssize(indices); i-- > 0;) {
      if (is_inside(indices[i])) next[i] = std::exchange(first[indices[i]], i);
    }
    tl::parallel_for(host, rows, tl::divide_up(tl::parallel_grain, width),
                     [&](auto begin, auto end) {
                       for (; begin < end; ++begin) add_to_row(begin, first[begin], next.data());
                     });
  }

 private:
  void add_to_row(std::int64_t row, std::int64_t first, const std::int64_t* next) const {
    const T* __restrict from = x + row * width;
    T* __restrict to = out + row * width;
    if (first < 0) {
      std::copy_n(from, width, to);
    } else if (next[first] < 0) {  // one addition rounds once in any width
      std::transform(from, from + width, updates + first * width, to, std::plus<T>());
    } else {
      std::array<double, 256> sums;
      for (std::int64_t at = 0; at < width; at += std::ssize(sums)) {
        const std::int64_t count = std::min(std::ssize(sums), width - at);
        std::copy_n(from + at, count, sums.data());
        for (std::int64_t i = first; i >= 0; i = next[i]) {
          for (std::int64_t j = 0; j < count; ++j) sums[j] += updates[i * width + at + j];
        }
        std::copy_n(sums.data(), count, to + at);
      }
    }
  }
};

/// False, and nothing is written, for any other scatter.
inline bool add_rows(const tl::Tensors& in, const Windows& windows, const tl::MutableTensor& out) {
  constexpr tl::DTypes served = tl::DType::float32 | tl::DType::float64;
  const tl::Tensor& x = in[0];
  if (!served.contains(x.dtype()) || in[1].dtype() != tl::DType::int64 || x.numel() == 0 ||
      windows.start_axes != tl::Shape{0} || !std::ranges::all_of(in, &tl::Tensor::is_contiguous)) {
    return false;
  }
  const std::int64_t width = x.numel() / x.shape(0);
  const bool are_rows = windows.sizes[0] == 1 && tl::element_count(windows.sizes) == width &&
                        windows.batch_axes == tl::other_axes({}, std::ssize(windows.batch_axes));
  // Short rows, or a few numbers in a long x, gain nothing.
  if (!are_rows || (width == 1 ? in[1].numel() < x.numel() : width < 16)) return false;
  tl::visit<served>(x.dtype(), [&]<class T> {
    const RowSums<T> sums{x.data<T>(),
                          in[2].data<T>(),
                          out.mutable_span<T>().data(),
                          in[1].span<std::int64_t>(),
                          x.shape(0),
                          width};
    width == 1 ? sums.add_numbers() : sums.add_rows(x.host());
  });
  return true;
}

}  // namespace indexing
