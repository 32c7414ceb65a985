#include <cmath>
#include <complex>
#include <tl/custom_op.hpp>

// Interleaved pairs: (x[2k], x[2k + 1]) turns by position * base^(-2k / dim).
struct Rotary : tl::CustomOp {
  std::string name() const override { return "rotary"; }

  void declare(tl::OpSchema& schema) const override {
    schema.summary = "rotary position embedding of x (..., sequence, dim)";
    schema.dtypes = tl::dtypes::floats;
    schema.inputs = {{.name = "x", .read_by_backward = false},
                     {.name = "positions", .dtypes = tl::DType::int64, .range = {0, 4096}}};
    schema.attributes = {{"base", 10000.0}};
    schema.samples = {{.shapes = {{2, 3, 4}, {3}}}};
  }

  void validate_inputs(const tl::Tensors& in, const tl::OpContext& context) const override {
    if (in[0].ndim() < 2 || in[0].shape(-1) % 2 != 0 ||
        in[1].shape() != tl::Shape{in[0].shape(-2)}) {
      tl::fail(tl::ErrorKind::shape,
               "takes x (..., sequence, even dim) and positions (sequence,), not ", in[0].shape(),
               " and ", in[1].shape());
    }
    if (!(context.attribute<double>("base") > 0))
      tl::fail(tl::ErrorKind::argument, "base must be positive");
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const override {
    rotate(in[0], in[1], context, +1, out[0]);
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    const tl::MutableTensor dx = tl::empty_like(upstream[0]);
    rotate(upstream[0], in[1], context, -1, dx);
    return {dx, {}};  // positions have no gradient
  }

  static void rotate(const tl::Tensor& from, const tl::Tensor& positions,
                     const tl::OpContext& context, double direction, const tl::MutableTensor& to) {
    const auto base = context.attribute<double>("base");
    const auto at = positions.span<std::int64_t>();
    const std::int64_t dim = from.shape(-1);
    const std::int64_t sequence = from.shape(-2);
    tl::visit<tl::dtypes::floats>(from.dtype(), [&]<class T> {
      const auto x = from.span<T>();
      const auto y = to.mutable_span<T>();
      tl::parallel_for(
          from.host(), from.numel() / 2, tl::parallel_grain, [&](auto begin, auto end) {
            for (auto i = 2 * begin; i < 2 * end; i += 2) {
              const double frequency = std::pow(base, -static_cast<double>(i % dim) / dim);
              const auto turn = std::polar(1.0, direction * at[i / dim % sequence] * frequency);
              const auto pair = std::complex<double>(x[i], x[i + 1]) * turn;
              y[i] = tl::convert_element<T>(pair.real());
              y[i + 1] = tl::convert_element<T>(pair.imag());
            }
          });
    });
  }
};

TL_PLUGIN("positions", "1.0.0", Rotary)
