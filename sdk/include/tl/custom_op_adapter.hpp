#pragma once

// Presents a CustomOp through the C ABI. Include tl/custom_op.hpp rather than this file.

#include <concepts>
#include <memory>
#include <typeinfo>
#include <utility>

#include "tl/custom_op.hpp"
#include "tl/op_definition.hpp"

namespace tl {
namespace detail {

class CustomOpCalls {
 public:
  explicit CustomOpCalls(std::unique_ptr<CustomOp> op)
      : op_(std::move(op)), schema_(schema_of(*op_)) {}

  static OpSchema schema_of(const CustomOp& op) {
    OpSchema schema{.name = op.name(), .inputs = unnamed_inputs(op.num_inputs())};
    if (dynamic_cast<const ComposedOp*>(&op) != nullptr) {
      schema.form = Form::composite;
      schema.dtypes = dtypes::all;
    }
    op.declare(schema);
    return schema;
  }

  static std::unique_ptr<OpDefinition> define(const CustomOp& op, tl_op_def callbacks,
                                              bool has_backward) {
    OpSchema schema = schema_of(op);
    const tl_call_fn differentiate = has_backward ? entry<&CustomOpCalls::backward> : nullptr;
    std::vector<tl_kernel_def> kernels;
    if (schema.form == Form::general) {
      callbacks.infer = entry<&CustomOpCalls::infer>;
      callbacks.gradient = schema.portable_backward ? differentiate : nullptr;
      kernels.push_back(
          {.flags = schema.takes_strides ? std::uint32_t{TL_KERNEL_TAKES_STRIDES} : 0U,
           .device = "cpu",
           .dtypes = schema.dtypes.bits,
           .forward = entry<&CustomOpCalls::forward>,
           .backward = schema.portable_backward ? nullptr : differentiate});
    } else {
      callbacks.compose = entry<&CustomOpCalls::forward>;
      callbacks.gradient =
          dynamic_cast<const CompositeOp*>(&op) != nullptr ? nullptr : differentiate;
    }
    return std::make_unique<OpDefinition>(std::move(schema), callbacks, std::move(kernels));
  }

 private:
  template <void (CustomOpCalls::*Step)(tl_call&) const>
  static tl_status entry(tl_call* call) {
    return guard(call->host, [&] { (static_cast<CustomOpCalls*>(call->state)->*Step)(*call); });
  }

  static Tensors share(tl_tensor* const* handles, std::int32_t count) {
    Tensors tensors(static_cast<std::size_t>(count));
    std::transform(handles, handles + count, tensors.begin(), Tensor::share);
    return tensors;
  }

  static void expect_count(const char* what, std::size_t got, std::int32_t expected) {
    if (std::cmp_not_equal(got, expected)) {
      fail(ErrorKind::plugin, "gave ", got, " ", what, " where ", expected, " are declared");
    }
  }

  OpContext context_of(const tl_call& call) const {
    OpContext context;
    context.requires_grad_ = call.requires_grad != 0;
    for (std::size_t i = 0; i < schema_.attributes.size(); ++i) {
      context.attributes_.push_back(
          {schema_.attributes[i].name, Value::from_abi(call.attributes[i])});
    }
    return context;
  }

  void infer(tl_call& call) const {
    const Tensors inputs = share(call.inputs, call.input_count);
    const OpContext context = context_of(call);
    op_->validate_inputs(inputs, context);
    const auto types = op_->infer_outputs(inputs, context);
    expect_count("output types", types.size(), call.output_count);
    for (std::int32_t i = 0; const auto& [shape, dtype] : types) {
      if (shape) {
        check(call.host, call.host->declare_output(&call, i, static_cast<tl_dtype>(dtype),
                                                   Dims(*shape).rank(), shape->data()));
      }
      ++i;
    }
  }

  void forward(tl_call& call) const {
    const Tensors inputs = share(call.inputs, call.input_count);
    OpContext context = context_of(call);
    if (schema_.form != Form::general) op_->validate_inputs(inputs, context);
    Outputs outputs;
    for (Tensor& given : share(call.outputs, call.output_count)) {
      outputs.emplace_back(std::move(given));
    }
    op_->forward(inputs, outputs, context);
    expect_count("outputs", outputs.size(), call.output_count);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      Tensor::adopt(std::exchange(call.outputs[i], outputs[i].release()));
    }
    for (const auto& [name, value] : context.saved_) {
      check(call.host, call.host->save(&call, name.c_str(), &value.abi()));
    }
  }

  void backward(tl_call& call) const {
    OpContext context = context_of(call);
    context.wanted_.assign(call.wanted, call.wanted + call.input_count);
    context.outputs_ = share(call.outputs, call.output_count);
    for (std::int64_t i = 0; i < call.saved_count; ++i) {
      context.saved_.push_back({call.saved[i].name, Value::from_abi(call.saved[i].value)});
    }
    Tensors gradients = op_->backward(share(call.output_gradients, call.output_count),
                                      share(call.inputs, call.input_count), context);
    expect_count("gradients", gradients.size(), call.input_count);
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      call.input_gradients[i] = gradients[i].release();
    }
  }

  std::unique_ptr<CustomOp> op_;
  OpSchema schema_;
};

}  // namespace detail

template <std::derived_from<CustomOp> Op>
struct OpAdapter<Op> {
  static std::unique_ptr<OpDefinition> define(const Op& op, const tl_op_def& lifetime) {
    constexpr bool overridden =
        !std::same_as<decltype(&Op::backward), decltype(&CustomOp::backward)>;
    // Behind a base pointer an override cannot be seen. If there is none, the default throws.
    const bool hidden = typeid(op) != typeid(Op);
    return detail::CustomOpCalls::define(op, lifetime, overridden || hidden);
  }

  static void* make_state(std::unique_ptr<CustomOp> op, const tl_host* host, const char* folder) {
    op->initialize(host, folder);
    return new detail::CustomOpCalls(std::move(op));
  }

  static void destroy_state(void* state) { delete static_cast<detail::CustomOpCalls*>(state); }
};

}  // namespace tl
