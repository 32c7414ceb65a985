#include <tl/ops/unary.hpp>

#include "../gpu/ops.hpp"
#include "card.hpp"
#include "copy.hpp"
#include "products.hpp"
#include "reduce.hpp"
#include "softmax.hpp"
#include "windows.hpp"

namespace tl_cuda {

struct Kernels {
  static constexpr const char* device = Card::info.name;
  static constexpr tl::DTypes dtypes = tl::dtypes::all;
  static constexpr bool reduces_any_strides = false;
  using Placer = SortedPlacer;

  static constexpr auto reduce_axes = tl_cuda::reduce_axes;
  static constexpr auto softmax_rows = tl_cuda::softmax_rows;
  static constexpr auto contract = tl_cuda::contract;
  static constexpr auto copy_triangle = tl_cuda::copy_triangle;
  static constexpr auto read_windows = tl_cuda::read_windows;
  static constexpr auto write_window = tl_cuda::write_window;

  static void write_prod_gradient(const tl::MutableTensor& gradient, const tl::Tensor& x,
                                  const tl::Tensor& upstream, const reduce::Plan& axes) {
    const bool is_complex = tl::dtypes::complexes.contains(gradient.dtype());
    const tl::DType wide = is_complex ? tl::DType::complex128 : tl::DType::float64;
    const tl::Tensor factors =
        tl::copy_as(reduced_axes_last(is_complex ? tl::conj(x) : x, axes), wide);
    const tl::Tensor others =
        products_of_others(factors.view({upstream.numel(), axes.count()}, {axes.count(), 1}),
                           tl::copy_as(upstream, wide));
    tl::MutableTensor(reduced_axes_last(gradient, axes))
        .copy_from(others.view(factors.shape(), factors.strides()));
  }
};

}  // namespace tl_cuda

TL_PLUGIN("cuda", TL_STANDARD_VERSION, tl_cuda::Card, gpu::StandardKernels<tl_cuda::Kernels>)
