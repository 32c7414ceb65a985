#pragma once

#include <cstdint>

namespace linalg {

/// An operand of one matrix product. Steps are in elements.
template <class T>
struct Matrix {
  const T* first;
  std::int64_t row_step;
  std::int64_t column_step;
  bool conjugated;

  const T& at(std::int64_t row, std::int64_t column) const {
    return first[row * row_step + column * column_step];
  }
  Matrix transposed() const { return {first, column_step, row_step, conjugated}; }
};

/// c = a b, where a is rows x depth, b is depth x columns, and c's columns are adjacent.
template <class T>
struct Product {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  Matrix<T> a;
  Matrix<T> b;
  T* c;
  std::int64_t c_row_step;
};

/// How BLAS is told of a matrix: rows of adjacent elements, `leading` apart, perhaps transposed.
struct BlasLayout {
  BlasLayout(std::int64_t rows, std::int64_t row_step, std::int64_t columns,
             std::int64_t column_step)
      : transposed(!lies_in_rows(rows, row_step, columns, column_step)),
        fits(!transposed || lies_in_rows(columns, column_step, rows, row_step)),
        leading(transposed ? (columns == 1 ? rows : column_step)
                           : (rows == 1 ? columns : row_step)) {}

  bool transposed;
  bool fits;  ///< if not, the matrix must be copied first
  std::int64_t leading;

 private:
  static bool lies_in_rows(std::int64_t rows, std::int64_t row_step, std::int64_t columns,
                           std::int64_t column_step) {
    return (columns == 1 || column_step == 1) && (rows == 1 || row_step >= columns);
  }
};

}  // namespace linalg
