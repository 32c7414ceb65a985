#include "arithmetic.cuh"
#include "layout.hpp"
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
  Layout<3>::Axis depth;
  bool is_bool;
  Layout<3> results{};

  __device__ void operator()(std::int64_t i) const {
    const auto [at] = results.locate(i);
    Wide<T> sum = 0;
    for (std::int64_t k = 0; k < depth.extent; ++k) {
      const Wide<T> term =
          Wide<T>{a[at[left] + k * depth.step[left]]} * b[at[right] + k * depth.step[right]];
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
                            elements<T>(matrices.operand(right)), writable<T>(out),
                            axis_of(matrices.depth), is_bool};
        dots.results.add(axis_of(matrices.columns));
        dots.results.add(axis_of(matrices.rows));
        std::for_each(matrices.batch().rbegin(), matrices.batch().rend(),
                      [&](const linalg::Loop& loop) { dots.results.add(axis_of(loop)); });
        launch_each(out, dots.results.count, dots);
      });
}

}  // namespace tl_cuda
