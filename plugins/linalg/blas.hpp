#pragma once

// oneDNN for float32, since it picks its code by the processor's features, and OpenBLAS for what
// oneDNN and panels.hpp lack.

#include <dnnl.h>
#include <dnnl_debug.h>
#include <omp.h>

#include <algorithm>
#include <complex>
#include <memory>
#include <tl/shape.hpp>
#include <utility>

#include "matrix.hpp"
#include "openblas.hpp"

namespace linalg {

/// oneDNN and OpenBLAS's OpenMP flavour take their thread count from OpenMP, which keeps one for
/// each calling thread.
class SingleThreadedBlas {
 public:
  SingleThreadedBlas() { omp_set_num_threads(1); }
  ~SingleThreadedBlas() { omp_set_num_threads(before_); }
  SingleThreadedBlas(const SingleThreadedBlas&) = delete;
  SingleThreadedBlas& operator=(const SingleThreadedBlas&) = delete;

 private:
  int before_ = omp_get_max_threads();
};

template <class T>
struct BlasProduct : Product<T> {
  explicit BlasProduct(const Product<T>& p)
      : Product<T>(p),
        a_layout(p.rows, p.a.row_step, p.depth, p.a.column_step),
        b_layout(p.depth, p.b.row_step, p.columns, p.b.column_step),
        c_leading(p.rows == 1 ? p.columns : p.c_row_step) {}

  /// CBLAS counts in 32 bits.
  bool is_in_range() const {
    return std::in_range<blasint>(std::max(
        {this->rows, this->columns, this->depth, a_layout.leading, b_layout.leading, c_leading}));
  }

  BlasLayout a_layout;
  BlasLayout b_layout;
  std::int64_t c_leading;
};

/// A float32 operand for oneDNN, which reads a mid-sized one in place. If its steps along the depth
/// are multiples of 2 KiB they collide in the cache, at a half or a third of the speed. Such a tile
/// is packed here, as oneDNN would pack a large one.
struct DnnlOperand {
  /// `lines` has the depth along its rows, and each element is used `uses` times.
  DnnlOperand(const Matrix<float>& lines, const BlasLayout& layout, std::int64_t depth,
              std::int64_t width, std::int64_t uses)
      : first(lines.first), leading(layout.leading) {
    if (lines.row_step != leading || leading % 512 != 0 || std::min({depth, width, uses}) < 16)
      return;
    leading = tl::divide_up(width, 32) * 32 + 16;
    packed = std::make_unique_for_overwrite<float[]>(depth * leading);
    for (std::int64_t k = 0; k < depth; ++k)
      std::copy_n(&lines.at(k, 0), width, &packed[k * leading]);
    first = packed.get();
  }

  const float* first;
  std::int64_t leading;
  std::unique_ptr<float[]> packed;
};

inline void multiply_by_blas(const BlasProduct<float>& p) {
  const DnnlOperand a(p.a.transposed(), p.a_layout, p.depth, p.rows, p.columns);
  const DnnlOperand b(p.b, p.b_layout, p.depth, p.columns, p.rows);
  const dnnl_status_t status = dnnl_sgemm(
      p.a_layout.transposed ? 'T' : 'N', p.b_layout.transposed ? 'T' : 'N', p.rows, p.columns,
      p.depth, 1, a.first, a.leading, b.first, b.leading, 0, p.c, p.c_leading);
  if (status != dnnl_success) {
    tl::fail(status == dnnl_out_of_memory ? tl::ErrorKind::memory : tl::ErrorKind::plugin,
             "oneDNN failed: ", dnnl_status2str(status));
  }
}

/// The CBLAS functions for one element type. The complex ones take their factors by pointer.
template <class T>
struct Cblas;

template <>
struct Cblas<double> {
  static constexpr auto gemm = &OpenBlas::Library::dgemm;
  static constexpr auto gemv = &OpenBlas::Library::dgemv;
  static constexpr double one = 1;
  static constexpr double zero = 0;
};

template <class Part>
struct Cblas<std::complex<Part>> {
  static constexpr auto gemm =
      std::same_as<Part, float> ? &OpenBlas::Library::cgemm : &OpenBlas::Library::zgemm;
  static constexpr auto gemv =
      std::same_as<Part, float> ? &OpenBlas::Library::cgemv : &OpenBlas::Library::zgemv;
  static constexpr Part one[]{1, 0};
  static constexpr Part zero[]{0, 0};
};

inline CBLAS_TRANSPOSE cblas_mode(bool transposed, bool conjugated) {
  if (conjugated) return transposed ? CblasConjTrans : CblasConjNoTrans;
  return transposed ? CblasTrans : CblasNoTrans;
}

/// y = matrix x, for the first column of x. gemm would spend its time packing the matrix.
template <class T>
void multiply_vector(const Matrix<T>& matrix, std::int64_t rows, std::int64_t depth,
                     const Matrix<T>& x, T* y, std::int64_t y_step) {
  const BlasLayout layout(rows, matrix.row_step, depth, matrix.column_step);
  OpenBlas()[Cblas<T>::gemv](CblasRowMajor, cblas_mode(layout.transposed, matrix.conjugated),
                             layout.transposed ? depth : rows, layout.transposed ? rows : depth,
                             Cblas<T>::one, matrix.first, layout.leading, x.first,
                             depth == 1 ? 1 : x.row_step, Cblas<T>::zero, y, y_step);
}

template <class T>
void multiply_by_blas(const BlasProduct<T>& p) {
  if (p.columns == 1 && !p.b.conjugated)
    return multiply_vector(p.a, p.rows, p.depth, p.b, p.c, p.c_leading);
  if (p.rows == 1 && !p.a.conjugated) {
    return multiply_vector(p.b.transposed(), p.columns, p.depth, p.a.transposed(), p.c, 1);
  }
  OpenBlas()[Cblas<T>::gemm](CblasRowMajor, cblas_mode(p.a_layout.transposed, p.a.conjugated),
                             cblas_mode(p.b_layout.transposed, p.b.conjugated), p.rows, p.columns,
                             p.depth, Cblas<T>::one, p.a.first, p.a_layout.leading, p.b.first,
                             p.b_layout.leading, Cblas<T>::zero, p.c, p.c_leading);
}

}  // namespace linalg
