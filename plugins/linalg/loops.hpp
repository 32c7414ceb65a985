#pragma once

// The products that BLAS does not serve: those of integers and bools, tiny ones, and those of two
// vectors, which it would sum slowly in one chain.

#include <algorithm>
#include <array>
#include <tl/reduction.hpp>

#include "matrix.hpp"

namespace linalg {

/// Integers, which are unsigned here, wrap.
template <class T>
T add_product(T sum, T a, T b) {
  if constexpr (std::same_as<T, bool>) {
    return sum | (a & b);
  } else if constexpr (std::integral<T>) {
    return static_cast<T>(sum + 1U * a * b);  // small ones would be promoted to signed
  } else if constexpr (tl::ComplexElement<T>) {
    return sum +
           T(a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real());
  } else {
    return sum + a * b;
  }
}

template <class T>
T element(const Matrix<T>& matrix, std::int64_t row, std::int64_t column) {
  if constexpr (tl::ComplexElement<T>) {
    if (matrix.conjugated) return std::conj(matrix.at(row, column));
  }
  return matrix.at(row, column);
}

/// Floats are summed as doubles, in several chains so that the additions overlap.
template <class T>
T dot(const Product<T>& p, std::int64_t row, std::int64_t column) {
  using A = std::conditional_t<std::integral<T>, T, tl::Accumulator<T>>;
  constexpr std::int64_t chains = std::integral<T> ? 1 : 4;
  std::array<A, chains> sums{};
  const auto add_term = [&](A& sum, std::int64_t k) {
    sum = add_product<A>(sum, element(p.a, row, k), element(p.b, k, column));
  };
  std::int64_t k = 0;
  for (; k + chains <= p.depth; k += chains) {
    for (std::int64_t i = 0; i < chains; ++i) add_term(sums[i], k + i);
  }
  for (; k < p.depth; ++k) add_term(sums[0], k);
  for (std::int64_t i = 1; i < chains; ++i) sums[0] += sums[i];
  return static_cast<T>(sums[0]);
}

template <class T>
void multiply_by_dots(const Product<T>& p) {
  for (std::int64_t row = 0; row < p.rows; ++row) {
    for (std::int64_t column = 0; column < p.columns; ++column)
      p.c[row * p.c_row_step + column] = dot(p, row, column);
  }
}

/// Packs a block of b that stays in the cache, and sweeps each row of c along it.
template <std::integral T>
void multiply_by_blocks(const Product<T>& p) {
  constexpr std::int64_t block_depth = 64;
  constexpr std::int64_t block_width = 256 / sizeof(T);
  std::array<std::array<T, block_width>, block_depth> block;
  for (std::int64_t column = 0; column < p.columns; column += block_width) {
    const std::int64_t width = std::min(block_width, p.columns - column);
    for (std::int64_t start = 0; start < p.depth; start += block_depth) {
      const std::int64_t depth = std::min(block_depth, p.depth - start);
      for (std::int64_t k = 0; k < depth; ++k) {
        for (std::int64_t j = 0; j < width; ++j) block[k][j] = p.b.at(start + k, column + j);
      }
      for (std::int64_t row = 0; row < p.rows; ++row) {
        T* c = p.c + row * p.c_row_step + column;
        std::array<T, block_width> sums{};
        if (start > 0) std::copy_n(c, width, sums.data());
        for (std::int64_t k = 0; k < depth; ++k) {
          const T factor = p.a.at(row, start + k);
          for (std::int64_t j = 0; j < width; ++j)
            sums[j] = add_product(sums[j], factor, block[k][j]);
        }
        std::copy_n(sums.data(), width, c);
      }
    }
  }
}

}  // namespace linalg
