#include <cmath>
#include <numeric>
#include <tl/custom_op.hpp>

class Normalize : public tl::CustomOp {
 public:
  std::string name() const override { return "normalize"; }

  void declare(tl::OpSchema& schema) const override {
    schema.summary = "x / sqrt(x . x + epsilon)";
    schema.attributes = {{"epsilon", 1e-12}};
    schema.backward_reads_outputs = true;
    schema.samples = {{.shapes = {{5}}}};
  }

  void validate_inputs(const tl::Tensors& inputs, const tl::OpContext& /*context*/) const override {
    if (inputs[0].ndim() != 1) {
      tl::fail(tl::ErrorKind::rank, "takes a vector, but x is ", inputs[0].shape());
    }
  }

  void forward(const tl::Tensors& inputs, tl::Outputs& outputs,
               tl::OpContext& context) const override {
    const auto x = inputs[0].span<float>();
    const auto y = outputs[0].mutable_span<float>();
    const double length = std::sqrt(dot(x, x) + context.attribute<double>("epsilon"));
    for (std::size_t i = 0; i < x.size(); ++i) y[i] = static_cast<float>(x[i] / length);
    if (context.requires_grad()) context.set_metadata("length", length);
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& inputs,
                       const tl::OpContext& context) const override {
    const auto g = upstream[0].span<float>();
    const auto y = context.output().span<float>();
    const auto length = context.get_metadata<double>("length");
    const double along = dot(g, y);
    const tl::MutableTensor gradient = tl::empty_like(inputs[0]);
    const auto dx = gradient.mutable_span<float>();
    for (std::size_t i = 0; i < dx.size(); ++i)
      dx[i] = static_cast<float>((g[i] - along * y[i]) / length);
    return {gradient};
  }

 private:
  static double dot(std::span<const float> a, std::span<const float> b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus<>(),
                              std::multiplies<double>());
  }
};

TL_PLUGIN("vectors", "1.0.0", Normalize)
