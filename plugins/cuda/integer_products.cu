#include <tl/strided_layout.hpp>

#include "arithmetic.cuh"
#include "products.hpp"

namespace tl_cuda {
namespace {

using linalg::left;
using linalg::result;
using linalg::right;

/// A thread makes one element.
template <class T>
struct DotProducts {
  const T* a;
  const T* b;
  T* c;
  linalg::Loop depth;
  bool is_bool;
  tl::StridedLayout<3> results{};

  __device__ void operator()(std::int64_t i) const {
    const auto at = results.locate(i);
    Wide<T> sum = 0;
    for (std::int64_t k = 0; k < depth.extent; ++k) {
      const Wide<T> term =
          Wide<T>{a[at[left] + k * depth.stride[left]]} * b[at[right] + k * depth.stride[right]];
      sum = is_bool ? sum | term : sum + term;
    }
    c[at[result]] = static_cast<T>(sum);
  }
};

}  // namespace

void multiply_exactly(const linalg::MatrixBatch& matrices, const tl::MutableTensor& out) {
  const bool is_bool = out.dtype() == tl::DType::boolean;
  tl::visit<tl::dtypes::unsigned_integers>(
      is_bool ? tl::DType::uint8 : tl::wrapping_dtype(out.dtype()), [&]<class T> {
        DotProducts<T> dots{elements<T>(matrices.operand(left)),
                            elements<T>(matrices.operand(right)), writable<T>(out), matrices.depth,
                            is_bool};
        dots.results.add(matrices.columns);
        dots.results.add(matrices.rows);
        matrices.add_batch_to(dots.results);
        launch_each(out, dots.results.count, dots);
      });
}

}  // namespace tl_cuda
