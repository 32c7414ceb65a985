#include <tl/binary_custom_op.hpp>
#include <tl/custom_op.hpp>
#include <tl/formula.hpp>
#include <tl/ops.hpp>

struct SwiGlu {
  static constexpr tl::OpInfo info{"swiglu", "gate sigmoid(gate) value"};
  static constexpr auto inputs = tl::inputs("gate", "value");

  auto operator()(auto gate, auto value) const { return gate * sigmoid(gate) * value; }
};

struct FakeQuantize {
  static constexpr tl::OpInfo info{"fake_quantize", "x rounded to a multiple of step",
                                   tl::dtypes::floats, tl::Gradient::surrogate};
  double step = 0.125;
  double limit = 1;
  static constexpr auto attributes =
      tl::attributes<&FakeQuantize::step, &FakeQuantize::limit>("step", "limit");

  void validate() const {
    if (!(step > 0)) tl::fail(tl::ErrorKind::argument, "step must be positive; got ", step);
  }
  auto operator()(auto x) const { return round(clamp(x, -limit, limit) / step) * step; }
  auto gradient(auto g, auto x) const { return select(abs(x) <= limit, g, 0); }
};

struct Variance : tl::CompositeOp {
  std::string name() const override { return "variance"; }
  void declare(tl::OpSchema& schema) const override {
    schema.dtypes = tl::dtypes::floats;
    schema.calls = {"binary", "reduce", "unary"};
  }

  tl::Tensors compose(const tl::Tensors& inputs, tl::OpContext& /*context*/) const override {
    // Each op rounds its result, and in float16 a square overflows from 256. So widen it first.
    const tl::Tensor x = tl::cast(inputs[0], tl::compute_dtype(inputs[0].dtype()));
    const tl::Tensor centred = x - tl::mean(x);
    return {tl::cast(tl::mean(centred * centred), inputs[0].dtype())};
  }
};

struct Flip : tl::CustomGradientOp {
  std::string name() const override { return "flip"; }
  void declare(tl::OpSchema& schema) const override { schema.form = tl::Form::view; }

  tl::Tensors compose(const tl::Tensors& inputs, tl::OpContext& /*context*/) const override {
    const tl::Tensor& x = inputs[0];
    const std::int64_t last = x.shape(0) - 1;
    tl::Shape strides = x.strides();
    strides[0] = -strides[0];
    return {x.view(x.shape(), strides, /*offset=*/last * x.strides()[0])};
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& /*inputs*/,
                       const tl::OpContext& /*context*/) const override {
    return {tl::call("layers.flip", upstream)};
  }
};

struct Ramp : tl::CustomOp {
  std::string name() const override { return "ramp"; }
  void declare(tl::OpSchema& schema) const override { schema.dtypes = tl::dtypes::floats; }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& /*context*/) const override {
    tl::visit<tl::dtypes::floats>(in[0].dtype(), [&]<class T> {
      const auto x = in[0].span<T>();
      const auto y = out[0].mutable_span<T>();
      tl::parallel_for(in[0].host(), in[0].numel(), tl::parallel_grain, [&](auto begin, auto end) {
        for (auto i = begin; i < end; ++i) y[i] = tl::convert_element<T>(double{x[i]} * i);
      });
    });
  }
};

struct Gap : tl::BinaryCustomOp {
  Gap()
      : BinaryCustomOp(
            "gap", [](double a, double b) { return (a - b) * (a - b); },
            [](double a, double b, double g) {
              return std::pair{2 * g * (a - b), 2 * g * (b - a)};
            }) {}
};

TL_PLUGIN("layers", "1.0.0", SwiGlu, FakeQuantize, Variance, Flip, Ramp, Gap)
