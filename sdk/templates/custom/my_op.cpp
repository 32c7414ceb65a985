#include <numeric>
#include <tl/custom_op.hpp>

// One object serves every thread, so its methods are const.
class RunningSum : public tl::CustomOp {
 public:
  std::string name() const override { return "my_op"; }

  void declare(tl::OpSchema& schema) const override {
    schema.summary = "the running sums of a vector";
    schema.inputs[0].read_by_backward = false;
    schema.samples = {{.shapes = {{5}}}};  // for `tl-host check`
  }

  void validate_inputs(const tl::Tensors& inputs, const tl::OpContext& /*context*/) const override {
    if (inputs[0].ndim() != 1) {
      tl::fail(tl::ErrorKind::rank, "takes a vector, but x is ", inputs[0].shape());
    }
  }

  void forward(const tl::Tensors& inputs, tl::Outputs& outputs,
               tl::OpContext& /*context*/) const override {
    const auto x = inputs[0].span<float>();
    std::partial_sum(x.begin(), x.end(), outputs[0].mutable_span<float>().begin());
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& inputs,
                       const tl::OpContext& /*context*/) const override {
    const auto g = upstream[0].span<float>();
    const tl::MutableTensor gradient = tl::empty_like(inputs[0]);
    std::partial_sum(g.rbegin(), g.rend(), gradient.mutable_span<float>().rbegin());
    return {gradient};
  }
};

TL_PLUGIN("my_op", "0.1.0", RunningSum)
