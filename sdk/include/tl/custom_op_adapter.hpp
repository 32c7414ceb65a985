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
      : op_(std::move(op)), form_(schema_of(*op_).form) {}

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
      for (const std::string& device : schema.devices) {
        kernels.push_back(
            {.flags = schema.takes_strides ? std::uint32_t{TL_KERNEL_TAKES_STRIDES} : 0U,
             .device = device.c_str(),  // moving the schema leaves the list's items in place
             .dtypes = schema.dtypes.bits,
             .forward = entry<&CustomOpCalls::forward>,
             .backward = schema.portable_backward ? nullptr : differentiate});
      }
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

  void infer(tl_call& call) const {
    const Tensors inputs = CallBridge::share(call.inputs, call.input_count);
    const OpContext context = CallBridge::context_of(call);
    op_->validate_inputs(inputs, context);
    const auto types = op_->infer_outputs(inputs, context);
    CallBridge::expect_count("output types", types.size(), call.output_count);
    for (std::int32_t i = 0; const auto& [shape, dtype] : types) {
      if (shape) {
        check(call.host, call.host->declare_output(&call, i, static_cast<tl_dtype>(dtype),
                                                   Dims(*shape).rank(), shape->data()));
      }
      ++i;
    }
  }

  void forward(tl_call& call) const {
    CallBridge::forward(call, [&](const Tensors& inputs, Outputs& outputs, OpContext& context) {
      if (form_ != Form::general) op_->validate_inputs(inputs, context);
      op_->forward(inputs, outputs, context);
    });
  }

  void backward(tl_call& call) const {
    CallBridge::backward(call,
                         [&](const auto&... arguments) { return op_->backward(arguments...); });
  }

  std::unique_ptr<CustomOp> op_;
  Form form_;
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
    op->initialize(host, path_from_utf8(folder));
    return new detail::CustomOpCalls(std::move(op));
  }

  static void destroy_state(void* state) { delete static_cast<detail::CustomOpCalls*>(state); }
};

}  // namespace tl
