#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tl/call_bridge.hpp"
#include "tl/convert.hpp"
#include "tl/op_context.hpp"
#include "tl/op_schema.hpp"
#include "tl/parallel.hpp"
#include "tl/path.hpp"
#include "tl/plugin.hpp"
#include "tl/tensor.hpp"
#include "tl/transform.hpp"

namespace tl {

struct OutputType {
  std::optional<Shape> shape;  ///< empty if it depends on the data: forward then assigns the output
  DType dtype;
};

/// An op over whole tensors. One object serves a registry, from any number of threads at once.
class CustomOp {
 public:
  virtual ~CustomOp() = default;

  virtual std::string name() const = 0;
  virtual int num_inputs() const { return 1; }

  /// Changes the defaults: float32 inputs, no attributes, one output.
  virtual void declare(OpSchema& /*schema*/) const {}

  /// Runs once, before any call. `folder` holds the plugin's manifest; it is empty in-process.
  virtual void initialize(const tl_host* /*host*/, const std::filesystem::path& /*folder*/) {}

  /// Throws for inputs that the op cannot take. Their number and dtypes are already checked.
  virtual void validate_inputs(const Tensors& /*inputs*/, const OpContext& /*context*/) const {}

  virtual Shape infer_output_shape(const Tensors& inputs, const OpContext& /*context*/) const {
    return inputs.at(0).shape();
  }

  /// Override this instead for several outputs, or for another dtype than the first input's.
  virtual std::vector<OutputType> infer_outputs(const Tensors& inputs,
                                                const OpContext& context) const {
    return {{infer_output_shape(inputs, context), inputs.at(0).dtype()}};
  }

  /// Writes every element of the outputs, which the host has allocated.
  virtual void forward(const Tensors& inputs, Outputs& outputs, OpContext& context) const = 0;

  /// From one gradient for each output, returns one for each input. Those that the context does
  /// not want may be left undefined.
  virtual Tensors backward(const Tensors& /*upstream*/, const Tensors& /*inputs*/,
                           const OpContext& /*context*/) const {
    fail(ErrorKind::gradient, "has no derivative");
  }
};

namespace detail {

class ComposedOp : public CustomOp {
 public:
  /// Returns the outputs, from calls to other ops.
  virtual Tensors compose(const Tensors& inputs, OpContext& context) const = 0;

  void forward(const Tensors& inputs, Outputs& outputs, OpContext& context) const final {
    outputs.clear();
    for (Tensor& result : compose(inputs, context)) outputs.emplace_back(std::move(result));
  }
};

}  // namespace detail

/// An op made of calls to other ops, and differentiated through them.
class CompositeOp : public detail::ComposedOp {
 public:
  /// For a backward pass of your own, derive from CustomGradientOp.
  Tensors backward(const Tensors& upstream, const Tensors& inputs,
                   const OpContext& context) const final {
    return CustomOp::backward(upstream, inputs, context);
  }
};

/// An op made of calls to other ops, or with `schema.form = Form::view` of views of its inputs,
/// that has its own backward pass.
class CustomGradientOp : public detail::ComposedOp {
 public:
  Tensors backward(const Tensors& upstream, const Tensors& inputs,
                   const OpContext& context) const override = 0;
};

}  // namespace tl

#include "tl/custom_op_adapter.hpp"  // IWYU pragma: export
