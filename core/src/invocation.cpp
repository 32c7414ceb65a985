#include "invocation.hpp"

#include <bit>

#include "runtime.hpp"

namespace tl::core {

std::string Invocation::input_name(std::size_t index) const {
  if (op == nullptr) return "input " + std::to_string(index);
  std::string name = op->input(index).name;
  if (!input_has(index, TL_INPUT_VARIADIC)) return name;
  return name + "[" + std::to_string(index + 1 - op->inputs.size()) + "]";
}

DType Invocation::loop_dtype(std::size_t index) const {
  const tl_dtype_set own = op->input(index).dtypes;
  return static_cast<DType>(std::countr_zero(own != 0 ? own : kernel->dtypes));
}

Call::Call(Runtime& runtime, Invocation* forward, const Invocation& invocation)
    : tl_call{}, running(forward), input_handles(handles(as_span(invocation.inputs))) {
  for (const Value& value : invocation.attributes) attribute_values.push_back(value.abi());
  size = sizeof(tl_call);
  host = &runtime;
  state = invocation.op->state.get();
  attribute_names = invocation.op->attribute_names.data();
  attribute_count = static_cast<std::int32_t>(invocation.op->attribute_names.size());
  input_count = static_cast<std::int32_t>(input_handles.size());
  output_count = invocation.op->def.output_count;
  inputs = input_handles.data();
  attributes =
      attribute_values.empty() ? invocation.op->raw_defaults.data() : attribute_values.data();
}

Loop Call::loop(const Invocation& invocation, tl_loop_fn tl_kernel_def::* function,
                tl_trace_fn tl_kernel_def::* trace) const {
  const tl_kernel_def* on_cpu =
      invocation.op->cpu_kernels[static_cast<std::size_t>(invocation.dtype)];
  const auto dtype = static_cast<DType>(std::countr_zero(invocation.kernel->dtypes));
  return {invocation.name().c_str(),
          on_cpu != nullptr ? on_cpu->*function : nullptr,
          invocation.kernel->*trace,
          dtype,
          state,
          {attributes, static_cast<std::size_t>(attribute_count)},
          invocation.op};
}

Call::Handles Call::handles(std::span<const Tensor> tensors) {
  Handles list;
  for (const Tensor& tensor : tensors) list.push_back(tensor.handle());
  return list;
}

TensorList Results::take() {
  TensorList tensors;
  for (tl_tensor* slot : slots_) tensors.push_back(Tensor::adopt(slot));
  slots_.clear();
  return tensors;
}

void rethrow_naming(const std::string& op, const Error& error) {
  const std::string label = "[" + op + "] ";
  const std::string message = error.what();
  throw Error(error.kind(), message.find(label) == std::string::npos ? label + message : message);
}

}  // namespace tl::core
