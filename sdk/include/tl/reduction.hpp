#pragma once

// Pairwise reductions over any axes of a contiguous array. The tree of operations is fixed by the
// shape, so the result has the same bits on any number of threads.

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <tuple>
#include <vector>

#include "tl/convert.hpp"
#include "tl/parallel.hpp"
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
};

inline constexpr std::int64_t fold_width = 256;
inline constexpr std::int64_t fold_leaf = 8;

/// Reduces `rows` rows, `stride` apart, to one of `width` columns. Each loop runs along a row,
/// where the compiler can use vectors. Inlining the recursion would only slow the build.
template <class A, class In, class Load, class Combine>
[[gnu::noinline]] void fold_rows(const In* __restrict in, std::int64_t rows, std::int64_t stride,
                                 std::int64_t width, A* __restrict out, Load load,
                                 Combine combine) {
  if (rows > fold_leaf) {
    const std::int64_t half = divide_up(rows / 2, fold_leaf) * fold_leaf;
    alignas(64) std::array<A, fold_width> rest;
    fold_rows(in, half, stride, width, out, load, combine);
    fold_rows(in + half * stride, rows - half, stride, width, rest.data(), load, combine);
    for (std::int64_t j = 0; j < width; ++j) out[j] = combine(out[j], rest[j]);
  } else if (rows == fold_leaf) {
    for (std::int64_t j = 0; j < width; ++j) {
      const auto pair = [&](std::int64_t row) {
        return combine(load(in[row * stride + j]), load(in[(row + 1) * stride + j]));
      };
      out[j] = combine(combine(pair(0), pair(2)), combine(pair(4), pair(6)));
    }
  } else {
    for (std::int64_t j = 0; j < width; ++j) out[j] = load(in[j]);
    for (std::int64_t row = 1; row < rows; ++row) {
      for (std::int64_t j = 0; j < width; ++j) out[j] = combine(out[j], load(in[row * stride + j]));
    }
  }
}

/// The same for adjacent rows too narrow to fill a vector: several are taken as one wide row.
template <class A, class In, class Load, class Combine>
void fold_narrow_rows(const In* in, std::int64_t rows, std::int64_t width, A* out, Load load,
                      Combine combine) {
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

/// Reduces blocks of rows in parallel. Leaves in `slab.rows` the number of blocks.
template <class A, class In, class Load, class Combine>
std::unique_ptr<A[]> fold_blocks(const tl_host* host, const In* in, Slab& slab, Load load,
                                 Combine combine) {
  const Slab from = slab;
  const std::int64_t width = std::min(from.inner, fold_width);
  const std::int64_t block_rows = std::min(from.rows, parallel_grain / width);
  const std::int64_t blocks = divide_up(from.rows, block_rows);
  const std::int64_t strips = divide_up(from.inner, width);
  auto out = std::make_unique_for_overwrite<A[]>(from.outer * blocks * from.inner);

  const auto run = [&](std::int64_t begin, std::int64_t end) {
    if (from.inner == 1 && from.rows <= fold_leaf) {
      for (std::int64_t i = begin; i < end; ++i)
        out[i] = fold_few(in + i * from.rows, from.rows, load, combine);
      return;
    }
    std::int64_t strip = begin % strips;
    std::int64_t block = begin / strips % blocks;
    std::int64_t outer = begin / strips / blocks;
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t row = block * block_rows;
      const std::int64_t column = strip * width;
      const In* source = in + (outer * from.rows + row) * from.inner + column;
      A* target = out.get() + (outer * blocks + block) * from.inner + column;
      const std::int64_t rows = std::min(block_rows, from.rows - row);
      if (strips == 1) {
        fold_narrow_rows(source, rows, width, target, load, combine);
      } else {
        fold_rows(source, rows, from.inner, std::min(width, from.inner - column), target, load,
                  combine);
      }
      if (++strip == strips) strip = 0;
      if (strip == 0 && ++block == blocks) block = 0;
      if (strip == 0 && block == 0) ++outer;
    }
  };
  parallel_for(host, from.outer * blocks * strips, parallel_grain / (block_rows * width), run);
  slab.rows = blocks;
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

}  // namespace detail

/// Writes to `out` the reduction of the non-empty `in` over the axes marked in `reduced`.
/// `load` turns an element into an accumulator, `combine` joins two accumulators in any order, and
/// `finish` turns one into a result.
template <class In, class Out, class Load, class Combine, class Finish>
void reduce_axes(const tl_host* host, const In* in, Shape shape, const std::vector<bool>& reduced,
                 Out* out, Load load, Combine combine, Finish finish) {
  using A = decltype(load(*in));
  detail::Slab slab = detail::take_longest_run(shape, reduced);
  auto partial = detail::fold_blocks<A>(host, in, slab, load, combine);
  while (slab.rows > 1 || (slab = detail::take_longest_run(shape, reduced)).rows > 1) {
    partial = detail::fold_blocks<A>(host, partial.get(), slab, std::identity{}, combine);
  }
  parallel_for(host, slab.outer * slab.inner, parallel_grain,
               [&](std::int64_t begin, std::int64_t end) {
                 std::transform(partial.get() + begin, partial.get() + end, out + begin, finish);
               });
}

}  // namespace tl
