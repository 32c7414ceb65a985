#pragma once

// Between the ABI's tl_call, and the tensors and context that C++ kernels take.

#include <algorithm>
#include <utility>
#include <vector>

#include "tl/op_context.hpp"

namespace tl {

using Outputs = std::vector<MutableTensor>;

namespace detail {

struct CallBridge {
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

  static OpContext context_of(const tl_call& call) {
    OpContext context;
    context.requires_grad_ = call.requires_grad != 0;
    for (std::int32_t i = 0; i < call.attribute_count; ++i) {
      context.attributes_.push_back({call.attribute_names[i], Value::from_abi(call.attributes[i])});
    }
    return context;
  }

  /// Runs `body(inputs, outputs, context)`.
  template <class Body>
  static void forward(tl_call& call, const Body& body) {
    OpContext context = context_of(call);
    Outputs outputs;
    for (Tensor& given : share(call.outputs, call.output_count)) {
      outputs.emplace_back(std::move(given));
    }
    body(share(call.inputs, call.input_count), outputs, context);
    expect_count("outputs", outputs.size(), call.output_count);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      Tensor::adopt(std::exchange(call.outputs[i], outputs[i].release()));
    }
    for (const auto& [name, value] : context.saved_) {
      check(call.host, call.host->save(&call, name.c_str(), &value.abi()));
    }
  }

  /// Runs `body(upstream, inputs, context)`, which returns the gradients.
  template <class Body>
  static void backward(tl_call& call, const Body& body) {
    OpContext context = context_of(call);
    context.wanted_.assign(call.wanted, call.wanted + call.input_count);
    context.outputs_ = share(call.outputs, call.output_count);
    for (std::int64_t i = 0; i < call.saved_count; ++i) {
      context.saved_.push_back({call.saved[i].name, Value::from_abi(call.saved[i].value)});
    }
    Tensors gradients = body(share(call.output_gradients, call.output_count),
                             share(call.inputs, call.input_count), context);
    if (std::cmp_not_equal(gradients.size(), call.input_count)) {
      fail(ErrorKind::plugin, "gave ", gradients.size(), " gradients for ", call.input_count,
           " inputs; give {} for an input that has none");
    }
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      call.input_gradients[i] = gradients[i].release();
    }
  }
};

}  // namespace detail
}  // namespace tl
