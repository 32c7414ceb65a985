#pragma once

// Float products in vector registers: a few rows of c at a time, against a packed panel of b.

#include <algorithm>
#include <array>
#include <tl/math/vec.hpp>

#include "matrix.hpp"

namespace linalg {

/// `Across` is the vectors in a row of a panel.
template <class T, std::int64_t Across>
class Panels {
 public:
  static void multiply(const Product<T>& p) {
    alignas(64) std::array<T, deepest * width> panel;
    for (std::int64_t start = 0; start < p.depth; start += deepest) {
      for (std::int64_t column = 0; column < p.columns; column += width) {
        const Part part{start, std::min(deepest, p.depth - start), column,
                        std::min(width, p.columns - column)};
        pack(p.b, part, panel.data());
        std::int64_t row = 0;
        for (; row + tallest <= p.rows; row += tallest)
          multiply_rows<tallest>(p, row, part, panel.data());
        for (; row + 2 <= p.rows; row += 2) multiply_rows<2>(p, row, part, panel.data());
        if (row < p.rows) multiply_rows<1>(p, row, part, panel.data());
      }
    }
  }

 private:
  using Vec = tl::math::Vec<T>;
  static constexpr std::int64_t width = Across * Vec::width;
  static constexpr std::int64_t deepest = (24 << 10) / (width * sizeof(T));  // for the L1 cache
  /// Enough sums to hide the multiplier's latency, and few enough to stay in registers.
  static constexpr std::int64_t tallest = Across == 1 ? 8 : 6;

  struct Part {
    std::int64_t start, depth, column, columns;
  };

  static void pack(const Matrix<T>& b, const Part& part, T* panel) {
    for (std::int64_t k = 0; k < part.depth; ++k, panel += width) {
      const T* row = &b.at(part.start + k, part.column);
      if (b.column_step == 1 && part.columns == width) {
        for (std::int64_t j = 0; j < width; j += Vec::width) Vec::load(row + j).store(panel + j);
      } else {
        std::fill_n(panel, width, 0);
        for (std::int64_t j = 0; j < part.columns; ++j) panel[j] = row[j * b.column_step];
      }
    }
  }

  template <std::int64_t Rows>
  static void multiply_rows(const Product<T>& p, std::int64_t row, const Part& part,
                            const T* panel) {
    std::array<Vec, Rows * Across> sums;
    const T* a = &p.a.at(row, part.start);
    for (std::int64_t k = 0; k < part.depth; ++k, a += p.a.column_step, panel += width) {
#pragma GCC unroll 32
      for (std::int64_t i = 0; i < Rows * Across; ++i) {
        sums[i] = mul_add(Vec(a[i / Across * p.a.row_step]),
                          Vec::load(panel + i % Across * Vec::width), sums[i]);
      }
    }

    T* c = p.c + row * p.c_row_step + part.column;
    std::array<T, Rows * width> spare;  // for a panel that overhangs c
    const bool fits = part.columns == width;
#pragma GCC unroll 32
    for (std::int64_t i = 0; i < Rows * Across; ++i) {
      T* to =
          fits ? c + i / Across * p.c_row_step + i % Across * Vec::width : &spare[i * Vec::width];
      (fits && part.start > 0 ? Vec::load(to) + sums[i] : sums[i]).store(to);
    }
    for (std::int64_t i = 0; i < Rows && !fits; ++i, c += p.c_row_step) {
      for (std::int64_t j = 0; j < part.columns; ++j) {
        c[j] = part.start > 0 ? c[j] + spare[i * width + j] : spare[i * width + j];
      }
    }
  }
};

template <std::floating_point T>
void multiply_by_panels(const Product<T>& p) {
  constexpr std::int64_t lanes = tl::math::Vec<T>::width;
  constexpr bool has_32_registers = sizeof(tl::math::Vec<T>) == 64;
  if (p.columns <= lanes) return Panels<T, 1>::multiply(p);
  if (p.columns <= 2 * lanes) return Panels<T, 2>::multiply(p);
  Panels<T, has_32_registers ? 4 : 2>::multiply(p);
}

}  // namespace linalg
