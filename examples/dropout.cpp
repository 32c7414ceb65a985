#include <tl/custom_op.hpp>

// The mask follows from the seed, so the op is pure, and backward need not be given it.
struct Dropout : tl::CustomOp {
  std::string name() const override { return "dropout"; }

  void declare(tl::OpSchema& schema) const override {
    schema.summary = "0 with probability p, else x / (1 - p)";
    schema.dtypes = tl::dtypes::floats;
    schema.inputs[0].read_by_backward = false;
    schema.attributes = {{"p", 0.5}, {"seed", 0}};
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const override {
    drop(in[0], context, out[0]);
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& /*inputs*/,
                       const tl::OpContext& context) const override {
    const tl::MutableTensor gradient = tl::empty_like(upstream[0]);
    drop(upstream[0], context, gradient);
    return {gradient};
  }

  static void drop(const tl::Tensor& from, const tl::OpContext& context,
                   const tl::MutableTensor& to) {
    const auto p = context.attribute<double>("p");
    const auto seed = context.attribute<std::int64_t>("seed");
    if (!(p >= 0 && p <= 1)) tl::fail(tl::ErrorKind::argument, "p must be from 0 to 1; got ", p);
    tl::transform(
        to, [&](auto i, double x) { return tl::uniform_at(seed, i) < p ? 0 : x / (1 - p); }, from);
  }
};

TL_PLUGIN("noise", "1.0.0", Dropout)
