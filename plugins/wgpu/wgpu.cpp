#include "../gpu/ops.hpp"
#include "backend.hpp"
#include "elementwise.hpp"
#include "products.hpp"
#include "reduce.hpp"
#include "softmax.hpp"
#include "windows.hpp"

namespace tl_wgpu {

struct Kernels {
  static constexpr const char* device = Backend::info.name;
  static constexpr tl::DTypes dtypes = computed_dtypes;
  static constexpr bool reduces_any_strides = true;
  using Placer = SortedPlacer;

  static constexpr auto reduce_axes = tl_wgpu::reduce_axes;
  static constexpr auto write_prod_gradient = tl_wgpu::write_prod_gradient;
  static constexpr auto softmax_rows = tl_wgpu::softmax_rows;
  static constexpr auto contract = tl_wgpu::contract;
  static constexpr auto copy_triangle = tl_wgpu::copy_triangle;
  static constexpr auto read_windows = tl_wgpu::read_windows;
  static constexpr auto write_window = tl_wgpu::write_window;
};

}  // namespace tl_wgpu

TL_PLUGIN("wgpu", TL_STANDARD_VERSION, tl_wgpu::Backend, gpu::StandardKernels<tl_wgpu::Kernels>)
