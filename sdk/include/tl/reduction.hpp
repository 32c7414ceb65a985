#pragma once

// Pairwise reductions over any axes of a contiguous array. The tree of operations is fixed by the
// shape, so the result has the same bits on any number of threads.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <memory>
#include <tuple>
#include <vector>

#include "tl/convert.hpp"
#include "tl/parallel.hpp"
#include "tl/prefetch.hpp"
#include "tl/shape.hpp"
#include "tl/tensor.hpp"

namespace tl {

/// Where elements of T are summed or multiplied: doubles, or integers that wrap.
template <class T>
using Accumulator = std::conditional_t<
    ComplexElement<T>, std::complex<double>,
    std::conditional_t<std::integral<T>,
                       std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>, double>>;

namespace detail {

/// An array seen as (outer, rows, inner), to be reduced along its rows.
struct Slab {
  std::int64_t outer, rows, inner;

  bool operator==(const Slab&) const = default;
};

inline constexpr std::int64_t fold_width = 256;
inline constexpr std::int64_t fold_leaf = 8;

/// Up to `fold_leaf` rows. Each loop runs along a row, where the compiler can use vectors.
template <class A, class In, class Load, class Combine>
void fold_leaf_rows(const In* __restrict in, std::int64_t rows, std::int64_t stride,
                    std::int64_t width, A* __restrict out, Load load, Combine combine) {
  if (rows == fold_leaf) {
    for (std::int64_t j = 0; j < width; ++j) {
      const auto pair = [&](std::int64_t row) {
        return combine(load(in[row * stride + j]), load(in[(row + 1) * stride + j]));
      };
      out[j] = combine(combine(pair(0), pair(2)), combine(pair(4), pair(6)));
    }
    return;
  }
  for (std::int64_t j = 0; j < width; ++j) out[j] = load(in[j]);
  for (std::int64_t row = 1; row < rows; ++row) {
    for (std::int64_t j = 0; j < width; ++j) out[j] = combine(out[j], load(in[row * stride + j]));
  }
}

/// Reduces `rows` rows, `stride` apart, to one of `width` columns. There are at most
/// `parallel_grain` elements. Leaves are joined as a binary counter carries.
template <class A, class In, class Load, class Combine>
void fold_rows(const In* in, std::int64_t rows, std::int64_t stride, std::int64_t width, A* out,
               Load load, Combine combine) {
  alignas(64) std::array<A, fold_width * std::bit_width<std::uint64_t>(parallel_grain / fold_width /
                                                                       fold_leaf)>
      stack;
  const auto level = [&](int height) { return height == 0 ? out : &stack[(height - 1) * width]; };
  int top = -1;
  for (std::int64_t row = 0, leaves = 1; row < rows; row += fold_leaf, ++leaves) {
    fold_leaf_rows(in + row * stride, std::min(fold_leaf, rows - row), stride, width, level(++top),
                   load, combine);
    const int carries = row + fold_leaf < rows ? std::countr_zero<std::uint64_t>(leaves) : top;
    for (const int rest = top - carries; top > rest; --top) {
      A* __restrict below = level(top - 1);
      const A* __restrict above = level(top);
      for (std::int64_t j = 0; j < width; ++j) below[j] = combine(below[j], above[j]);
    }
  }
}

/// Elements of a line that are reduced side by side: four of the widest vectors.
template <class A>
inline constexpr std::int64_t fold_lanes = std::min<std::int64_t>(256 / sizeof(A), 64);

template <std::int64_t Half, class Lanes, class Combine>
[[gnu::always_inline]] inline auto fold_halves(Lanes& lanes, Combine combine) {
#pragma GCC unroll 2
  for (std::int64_t j = 0; j < Half; ++j) lanes[j] = combine(lanes[j], lanes[Half + j]);
  if constexpr (Half > 1) fold_halves<Half / 2>(lanes, combine);
  return lanes[0];
}

/// Asks for what a later trip of `Count` elements will read, which may lie past the end. While it
/// widens elements the processor does not look far enough ahead by itself; otherwise this costs.
template <std::size_t Count, class In>
[[gnu::always_inline]] inline void prefetch_ahead(const In* in) {
  constexpr std::size_t distance = 2048;
  prefetch(reinterpret_cast<const char*>(in) + distance, Count * sizeof(In));
}

/// One line of adjacent elements, from `fold_lanes` up to `parallel_grain` long.
template <class A, class In, class Load, class Combine>
A fold_line(const In* __restrict in, std::int64_t count, Load load, Combine combine) {
  constexpr std::int64_t lanes = fold_lanes<A>;
  constexpr std::int64_t leaf = 32 * lanes;
  constexpr bool widens = sizeof(In) < sizeof(A);
  std::array<A, parallel_grain / leaf> leaves;
  std::int64_t made = 0;
  for (std::int64_t at = 0; at < count;) {
    const std::int64_t end = count - at < leaf + lanes ? count : at + leaf;
    std::array<A, lanes> sums;
    if constexpr (widens) prefetch_ahead<lanes>(in + at);
    for (std::int64_t j = 0; j < lanes; ++j) sums[j] = load(in[at + j]);
    at += lanes;
    for (; at + lanes <= end; at += lanes) {
      if constexpr (widens) prefetch_ahead<lanes>(in + at);
#pragma GCC unroll 4  // so that it is vectorised before it is unrolled in full
      for (std::int64_t j = 0; j < lanes; ++j) sums[j] = combine(sums[j], load(in[at + j]));
    }
    A total = fold_halves<lanes / 2>(sums, combine);
    for (; at < end; ++at) total = combine(total, load(in[at]));
    leaves[made++] = total;
  }
  for (std::int64_t step = 1; step < made; step *= 2) {
    for (std::int64_t i = 0; i + step < made; i += 2 * step)
      leaves[i] = combine(leaves[i], leaves[i + step]);
  }
  return leaves[0];
}

/// `fold_rows` for adjacent rows too narrow to fill a vector: several are taken as one wide row.
template <class A, class In, class Load, class Combine>
void fold_narrow_rows(const In* in, std::int64_t rows, std::int64_t width, A* out, Load load,
                      Combine combine) {
  if (width == 1 && rows >= 2 * fold_lanes<A>) {
    *out = fold_line<A>(in, rows, load, combine);
    return;
  }
  std::int64_t group = 1;
  while (2 * group * width <= fold_width / 2 && 2 * group * fold_leaf <= rows) group *= 2;
  if (group == 1) return fold_rows(in, rows, width, width, out, load, combine);

  alignas(64) std::array<A, fold_width> lanes;
  const std::int64_t wide = group * width;
  fold_rows(in, rows / group, wide, wide, lanes.data(), load, combine);
  const In* tail = in + rows / group * wide;
  for (std::int64_t j = 0; j < rows % group * width; ++j) {
    lanes[j] = combine(lanes[j], load(tail[j]));
  }
  for (std::int64_t half = wide / 2; half >= width; half /= 2) {
    for (std::int64_t j = 0; j < half; ++j) lanes[j] = combine(lanes[j], lanes[half + j]);
  }
  std::copy_n(lanes.data(), width, out);
}

template <class In, class Load, class Combine>
auto fold_few(const In* in, std::int64_t count, Load load, Combine combine) {
  auto result = load(in[0]);
  for (std::int64_t i = 1; i < std::min(count, fold_leaf); ++i)
    result = combine(result, load(in[i]));
  return result;
}

/// A slab cut into blocks of rows and strips of columns, each of which is reduced to one row.
struct Blocks {
  struct Block {
    std::int64_t source, target, rows, width;
  };

  explicit Blocks(Slab whole)
      : slab(whole),
        width(std::min(slab.inner, fold_width)),
        height(std::min(slab.rows, parallel_grain / width)),
        down(divide_up(slab.rows, height)),
        across(divide_up(slab.inner, width)) {}

  std::int64_t count() const { return slab.outer * down * across; }
  std::int64_t grain() const { return parallel_grain / (height * width); }
  /// Whether each block's elements follow one another, and those of the block before.
  bool are_adjacent() const { return across == 1; }
  /// What is left to reduce afterwards.
  Slab folded() const { return {slab.outer, down, slab.inner}; }
  std::int64_t results() const { return slab.outer * down * slab.inner; }

  Block at(std::int64_t index) const {
    return at(index / across / down, index / across % down, index % across);
  }
  Block at(std::int64_t outer, std::int64_t block, std::int64_t strip) const {
    const std::int64_t row = block * height;
    const std::int64_t column = strip * width;
    return {(outer * slab.rows + row) * slab.inner + column,
            (outer * down + block) * slab.inner + column, std::min(height, slab.rows - row),
            std::min(width, slab.inner - column)};
  }

  /// `in` starts with block `begin`, and its rows are `stride` apart.
  template <class A, class In, class Load, class Combine>
  void fold(std::int64_t begin, std::int64_t end, const In* in, std::int64_t stride, A* out,
            Load load, Combine combine) const {
    if (slab.inner == 1 && slab.rows <= fold_leaf) {
      for (std::int64_t i = begin; i < end; ++i)
        out[i] = fold_few(in + (i - begin) * slab.rows, slab.rows, load, combine);
      return;
    }
    std::int64_t strip = begin % across;
    std::int64_t block = begin / across % down;
    std::int64_t outer = begin / across / down;
    const std::int64_t first = at(outer, block, strip).source;
    for (; begin < end; ++begin) {
      const auto [source, target, rows, columns] = at(outer, block, strip);
      if (are_adjacent()) {
        fold_narrow_rows(in + (source - first), rows, columns, out + target, load, combine);
      } else {
        fold_rows(in + (source - first), rows, stride, columns, out + target, load, combine);
      }
      if (++strip == across) strip = 0;
      if (strip == 0 && ++block == down) block = 0;
      if (strip == 0 && block == 0) ++outer;
    }
  }

  Slab slab;
  std::int64_t width, height, down, across;
};

/// Reduces the blocks in parallel. Leaves in `slab` what remains.
template <class A, class In, class Load, class Combine>
std::unique_ptr<A[]> fold_blocks(const tl_host* host, const In* in, Slab& slab, Load load,
                                 Combine combine) {
  const Blocks blocks(slab);
  auto out = std::make_unique_for_overwrite<A[]>(blocks.results());
  parallel_for(host, blocks.count(), blocks.grain(), [&](std::int64_t begin, std::int64_t end) {
    blocks.fold(begin, end, in + blocks.at(begin).source, slab.inner, out.get(), load, combine);
  });
  slab = blocks.folded();
  return out;
}

/// Finds the longest run of adjacent axes left to reduce, and sets their extents to 1.
inline Slab take_longest_run(Shape& shape, const std::vector<bool>& reduced) {
  std::size_t best_begin = 0;
  std::size_t best_end = 0;
  Slab slab{1, 1, 1};
  for (std::size_t begin = 0; begin < shape.size(); ++begin) {
    std::size_t end = begin;
    std::int64_t rows = 1;
    while (end < shape.size() && (reduced[end] || shape[end] == 1)) rows *= shape[end++];
    if (rows > slab.rows) std::tie(best_begin, best_end, slab.rows) = std::tuple(begin, end, rows);
  }
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis < best_begin) {
      slab.outer *= shape[axis];
    } else if (axis >= best_end) {
      slab.inner *= shape[axis];
    } else {
      shape[axis] = 1;
    }
  }
  return slab;
}

template <class A, class Out, class Combine, class Finish>
void finish_reduction(const tl_host* host, const A* partial, Slab slab, Shape shape,
                      const std::vector<bool>& reduced, Out* out, Combine combine, Finish finish) {
  std::unique_ptr<A[]> fewer;
  while (slab.rows > 1 || (slab = take_longest_run(shape, reduced)).rows > 1) {
    fewer = fold_blocks<A>(host, partial, slab, std::identity{}, combine);
    partial = fewer.get();
  }
  parallel_for(host, slab.outer * slab.inner, parallel_grain,
               [&](std::int64_t begin, std::int64_t end) {
                 std::transform(partial + begin, partial + end, out + begin, finish);
               });
}

}  // namespace detail

/// Writes to `out` the reduction of the non-empty `in` over the axes marked in `reduced`.
/// `load` turns an element into an accumulator, `combine` joins two accumulators in any order, and
/// `finish` turns one into a result.
template <class In, class Out, class Load, class Combine, class Finish>
void reduce_axes(const tl_host* host, const In* in, Shape shape, const std::vector<bool>& reduced,
                 Out* out, Load load, Combine combine, Finish finish) {
  using A = decltype(load(*in));
  detail::Slab slab = detail::take_longest_run(shape, reduced);
  const auto partial = detail::fold_blocks<A>(host, in, slab, load, combine);
  detail::finish_reduction(host, partial.get(), slab, shape, reduced, out, combine, finish);
}

}  // namespace tl
