// A kernel for another plugin's op, built against the SDK of release 0.1.0. It does not change.

#include <cmath>
#include <numeric>
#include <tl/kernel.hpp>
#include <tl/transform.hpp>

struct WideNormalize {
  static constexpr tl::KernelInfo info{"vectors.normalize", "cpu", tl::DType::float64};

  static double dot(const tl::Tensor& a, const tl::Tensor& b) {
    const auto left = a.span<double>();
    return std::inner_product(left.begin(), left.end(), b.data<double>(), 0.0);
  }

  static void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) {
    const double length = std::sqrt(dot(in[0], in[0]) + context.attribute<double>("epsilon"));
    tl::transform(out[0], [&](auto, double x) { return x / length; }, in[0]);
    context.set_metadata("length", length);
  }

  static tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                              const tl::OpContext& context) {
    const auto length = context.get_metadata<double>("length");
    const double along = dot(upstream[0], context.output());
    const tl::MutableTensor gradient = tl::empty_like(in[0]);
    tl::transform(
        gradient, [&](auto, double g, double y) { return (g - along * y) / length; }, upstream[0],
        context.output());
    return {gradient};
  }
};

TL_PLUGIN("wide", "1.0.0", WideNormalize)
