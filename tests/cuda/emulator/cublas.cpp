// The one product that the plugin asks of cuBLAS, with the checks that its manual lists.

#include <algorithm>
#include <complex>
#include <tl/convert.hpp>

#include "emulator.hpp"
#include "libraries.hpp"

struct cublasContext {
  cudaStream_t stream = nullptr;
};

namespace {

using Number = std::complex<double>;

/// Column-major.
struct Operand {
  const void* first;
  cublasOperation_t operation;
  std::int64_t leading;
  std::int64_t batch_step;

  bool holds(std::int64_t rows, std::int64_t columns) const {
    return batch_step >= 0 &&
           leading >= std::max<std::int64_t>(1, operation == CUBLAS_OP_N ? rows : columns);
  }

  template <class T>
  T* at(std::int64_t batch, std::int64_t row, std::int64_t column) const {
    if (operation != CUBLAS_OP_N) std::swap(row, column);
    return static_cast<T*>(const_cast<void*>(first)) + batch * batch_step + column * leading + row;
  }

  template <class T>
  Number read(std::int64_t batch, std::int64_t row, std::int64_t column) const {
    const auto value = tl::convert_element<Number>(*at<T>(batch, row, column));
    return operation == CUBLAS_OP_C ? std::conj(value) : value;
  }
};

tl::DType dtype_of(cudaDataType type) {
  switch (type) {
    case CUDA_R_16F:
      return tl::DType::float16;
    case CUDA_R_16BF:
      return tl::DType::bfloat16;
    case CUDA_R_32F:
      return tl::DType::float32;
    case CUDA_R_64F:
      return tl::DType::float64;
    case CUDA_C_32F:
      return tl::DType::complex64;
    default:
      return tl::DType::complex128;
  }
}

Number factor(const void* number, tl::DType dtype) {
  Number value;
  tl::visit<tl::dtypes::inexact>(tl::compute_dtype(dtype), [&]<class T> {
    value = tl::convert_element<Number>(*static_cast<const T*>(number));
  });
  return value;
}

cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b,
                    std::int64_t m, std::int64_t n, std::int64_t k, const void* alpha,
                    const void* a_first, cudaDataType type, std::int64_t a_leading,
                    long long a_step, const void* b_first, cudaDataType b_type,
                    std::int64_t b_leading, long long b_step, const void* beta, void* c_first,
                    cudaDataType c_type, std::int64_t c_leading, long long c_step,
                    std::int64_t batches, cublasComputeType_t computed,
                    cublasGemmAlgo_t /*algorithm*/) {
  const Operand a{a_first, on_a, a_leading, a_step};
  const Operand b{b_first, on_b, b_leading, b_step};
  const Operand c{c_first, CUBLAS_OP_N, c_leading, c_step};
  const tl::DType dtype = dtype_of(type);
  if (!a.holds(m, k) || !b.holds(k, n) || !c.holds(m, n)) return CUBLAS_STATUS_INVALID_VALUE;
  if (b_type != type || c_type != type || factor(alpha, dtype) != 1.0 ||
      factor(beta, dtype) != 0.0 ||
      (computed == CUBLAS_COMPUTE_64F) != (type == CUDA_R_64F || type == CUDA_C_64F)) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  const auto shortened = [=](Number x) {  // TF32 has float16's digits
    return computed == CUBLAS_COMPUTE_32F_FAST_TF32
               ? Number(tl::Float16(float(x.real())), tl::Float16(float(x.imag())))
               : x;
  };
  const auto multiply = [=]<class T> {
    for (std::int64_t i = 0; i < batches * m * n; ++i) {
      const std::int64_t batch = i / (m * n);
      Number sum;
      for (std::int64_t j = 0; j < k; ++j)
        sum += shortened(a.read<T>(batch, i % m, j)) * shortened(b.read<T>(batch, j, i / m % n));
      *c.at<T>(batch, i % m, i / m % n) = tl::convert_element<T>(sum);
    }
  };
  const cudaError_t queued =
      emulator::enqueue(handle->stream, [=] { tl::visit<tl::dtypes::inexact>(dtype, multiply); });
  return queued == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

}  // namespace

const tl_cuda::Cublas& tl_cuda::cublas() {
  static const Cublas functions{
      [](cublasStatus_t /*status*/) { return "misuse"; },
      [](cublasHandle_t* handle) {
        if (emulator::forbid_during_capture() != cudaSuccess) return CUBLAS_STATUS_NOT_INITIALIZED;
        *handle = new cublasContext;
        return CUBLAS_STATUS_SUCCESS;
      },
      [](cublasHandle_t /*handle*/, cublasMath_t /*mode*/) { return CUBLAS_STATUS_SUCCESS; },
      [](cublasHandle_t handle, cudaStream_t stream) {
        handle->stream = stream;
        return CUBLAS_STATUS_SUCCESS;
      },
      [](cublasHandle_t /*handle*/, void* /*workspace*/, std::size_t /*bytes*/) {
        return CUBLAS_STATUS_SUCCESS;
      },
      gemm};
  return functions;
}
