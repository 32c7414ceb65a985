#include "products.hpp"

#include <algorithm>
#include <boost/lockfree/stack.hpp>
#include <tl/ops/unary.hpp>

#include "../gpu/append_only_map.hpp"
#include "capture.hpp"
#include "card.hpp"
#include "libraries.hpp"

namespace tl_cuda {
namespace {

using linalg::left;
using linalg::MatrixBatch;
using linalg::result;
using linalg::right;
using linalg::Side;
using tl::DType;

/// What cuBLAS's manual recommends for Hopper and later.
constexpr std::int64_t workspace_bytes = 32 << 20;

void check_cublas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  tl::fail(status == CUBLAS_STATUS_ALLOC_FAILED ? tl::ErrorKind::memory : tl::ErrorKind::device,
           "cuBLAS failed: ", cublas().error_text(status));
}

/// A cuBLAS handle, borrowed from a card's idle ones so that no two threads share one. They serve
/// the whole process, since a handle is slow to make and unsafe to destroy at exit.
class BorrowedHandle {
 public:
  explicit BorrowedHandle(int card) : idle_(idle_on(card)) {
    if (idle_.pop(handle_)) return;
    const RelaxedCapture relaxed;
    check_cublas(cublas().create(&handle_));
  }
  ~BorrowedHandle() { idle_.push(handle_); }
  BorrowedHandle(const BorrowedHandle&) = delete;
  BorrowedHandle& operator=(const BorrowedHandle&) = delete;

  cublasHandle_t get() const { return handle_; }

 private:
  using Handles = boost::lockfree::stack<cublasHandle_t>;

  static Handles& idle_on(int card) {
    static auto* const cards = new gpu::AppendOnlyMap<int, Handles, 1>;
    return cards->find_or_add(0, card, [] { return Handles(1); });
  }

  Handles& idle_;
  cublasHandle_t handle_ = nullptr;
};

/// A handle that is set up for one call. The workspace is that call's own, which keeps streams
/// apart and bits repeatable.
class BlasSession {
 public:
  explicit BlasSession(const tl::Tensor& place)
      : workspace_(tl::empty_like(place, {workspace_bytes}, DType::uint8)),
        handle_(place.device().index) {
    // Otherwise the parts of a long half-type sum could be added in that type.
    check_cublas(
        cublas().set_math_mode(handle(), CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    check_cublas(cublas().set_stream(handle(), static_cast<cudaStream_t>(place.stream())));
    check_cublas(cublas().set_workspace(handle(), workspace_.mutable_device_data<std::uint8_t>(),
                                        workspace_bytes));
  }

  cublasHandle_t handle() const { return handle_.get(); }

 private:
  tl::MutableTensor workspace_;
  BorrowedHandle handle_;
};

struct BlasTypes {
  cudaDataType stored;
  cublasComputeType_t computed;
};

BlasTypes blas_types(DType dtype, bool allows_tf32) {
  const cublasComputeType_t single =
      allows_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  switch (dtype) {
    case DType::float16:
      return {CUDA_R_16F, CUBLAS_COMPUTE_32F};
    case DType::bfloat16:
      return {CUDA_R_16BF, CUBLAS_COMPUTE_32F};
    case DType::float32:
      return {CUDA_R_32F, single};
    case DType::complex64:
      return {CUDA_C_32F, single};
    case DType::float64:
      return {CUDA_R_64F, CUBLAS_COMPUTE_64F};
    default:
      return {CUDA_C_64F, CUBLAS_COMPUTE_64F};
  }
}

linalg::BlasLayout layout_of(const MatrixBatch& matrices, Side side) {
  const linalg::Loop& down = side == left ? matrices.rows : matrices.depth;
  const linalg::Loop& across = side == left ? matrices.depth : matrices.columns;
  return {down.extent, down.stride[side], across.extent, across.stride[side]};
}

cublasOperation_t operation_on(const MatrixBatch& matrices, Side side) {
  if (!layout_of(matrices, side).transposed) return CUBLAS_OP_N;
  return matrices.is_conjugated(side) ? CUBLAS_OP_C : CUBLAS_OP_T;
}

/// cuBLAS conjugates only what it transposes.
bool takes_conjugates(const MatrixBatch& matrices) {
  const auto takes = [&](Side side) {
    return !matrices.is_conjugated(side) || layout_of(matrices, side).transposed;
  };
  return takes(left) && takes(right);
}

/// cuBLAS runs the longest loop of the batch, and the others call it in turn.
std::pair<linalg::Loop, tl::StridedLayout<3>> split_batch(const MatrixBatch& matrices) {
  tl::StridedLayout<3> whole;
  matrices.add_batch_to(whole);
  const std::span axes(whole.axes, whole.rank);
  const auto longest = std::max_element(axes.begin(), axes.end(),
                                        [](auto& a, auto& b) { return a.extent < b.extent; });
  tl::StridedLayout<3> others;
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    if (axis != longest) others.add(*axis);
  }
  return {longest != axes.end() ? *longest : linalg::Loop{1}, others};
}

void multiply_by_blas(const MatrixBatch& matrices, const tl::MutableTensor& out) {
  const auto [stored, computed] = blas_types(out.dtype(), Card::of(out).allows_tf32);
  // A real 1 is the start of a complex one.
  alignas(16) const std::array<float, 2> single_one{1, 0};
  alignas(16) const std::array<double, 2> double_one{1, 0};
  alignas(16) const std::array<double, 2> zero{};
  const void* one =
      computed == CUBLAS_COMPUTE_64F ? static_cast<const void*>(&double_one) : &single_one;

  const auto [batch, others] = split_batch(matrices);
  const std::int64_t result_leading =
      matrices.rows.extent > 1 ? matrices.rows.stride[result] : matrices.columns.extent;
  const BlasSession session(out);
  for (std::int64_t i = 0; i < others.count; ++i) {
    const auto offsets = others.locate(i);
    const auto first = [&](Side side) {
      const tl::Tensor& tensor = side == result ? out : matrices.operand(side);
      return static_cast<std::byte*>(const_cast<void*>(tensor.device_bytes())) +
             offsets[side] * tl::size_of(out.dtype());
    };
    // cuBLAS is column-major, so it makes the transposed result from the exchanged operands.
    check_cublas(cublas().gemm(
        session.handle(), operation_on(matrices, right), operation_on(matrices, left),
        matrices.columns.extent, matrices.rows.extent, matrices.depth.extent, one, first(right),
        stored, layout_of(matrices, right).leading, batch.stride[right], first(left), stored,
        layout_of(matrices, left).leading, batch.stride[left], &zero, first(result), stored,
        result_leading, batch.stride[result], batch.extent, computed, CUBLAS_GEMM_DEFAULT));
  }
}

}  // namespace

void contract(const tl::MutableTensor& out, tl::Tensors operands, linalg::Pairing pairing) {
  if (out.numel() == 0) return;
  if (operands[left].numel() == 0) return out.fill(0);
  const auto arrange = [&] {
    return MatrixBatch(linalg::contraction_of(operands, pairing), out.dtype());
  };
  if (!tl::dtypes::inexact.contains(out.dtype())) return multiply_exactly(arrange(), out);

  for (tl::Tensor& operand : operands) {  // cuBLAS's manual promises nothing of negative steps
    const tl::Dims strides = operand.strides();
    if (std::any_of(strides.begin(), strides.end(), [](auto stride) { return stride < 0; }))
      operand = operand.contiguous();
  }
  if (const MatrixBatch matrices = arrange(); takes_conjugates(matrices))
    return multiply_by_blas(matrices, out);
  for (const Side side : {left, right}) {
    if (std::exchange(pairing.conjugated[side], false)) operands[side] = tl::conj(operands[side]);
  }
  multiply_by_blas(arrange(), out);
}

}  // namespace tl_cuda
