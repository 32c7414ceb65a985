#include "dispatch/call.hpp"

#include <bit>

#include "engine/builtins.hpp"

namespace tl::core {

std::string Call::input_name(std::size_t index) const {
  if (op == nullptr) return "input " + std::to_string(index);
  const InputSchema& input = op->input(index);
  if (!input.variadic) return input.name;
  return input.name + "[" + std::to_string(index + 1 - op->schema.inputs.size()) + "]";
}

Loop Call::loop(Pass pass) const {
  const bool is_forward = pass == Pass::forward;
  const tl_kernel_def* on_cpu = op->cpu_kernels[static_cast<std::size_t>(dtype)];
  const auto function = is_forward ? &tl_kernel_def::forward_loop : &tl_kernel_def::backward_loop;
  return {name().c_str(),
          on_cpu != nullptr ? on_cpu->*function : nullptr,
          is_forward ? kernel->forward_trace : kernel->backward_trace,
          static_cast<DType>(std::countr_zero(kernel->dtypes)),
          op,
          &attribute_values()};
}

DType Call::loop_dtype(std::size_t index) const {
  const tl_dtype_set own = op->input(index).dtypes.bits;
  return static_cast<DType>(std::countr_zero(own != 0 ? own : kernel->dtypes));
}

AbiCall::AbiCall(const Call& call, Call* forward) : tl_call{}, forward_call(forward) {
  size = sizeof(tl_call);
  host = call.place.host;
  state = call.op->state.get();
  input_count = static_cast<std::int32_t>(call.inputs.size());
  output_count = call.op->schema.outputs;
  inputs = handles(call.inputs);
  attributes = call.attribute_values().raw.data();
  attribute_names = call.op->attribute_names.data();
  attribute_count = static_cast<std::int32_t>(call.op->attribute_names.size());
}

void provide_for_loop(Executor& executor, Tensor& slot, Place place, Dims shape, DType dtype) {
  if (slot.defined() && place_of(slot) == place && slot.dtype() == dtype && slot.shape() == shape)
    return;
  slot = executor.allocate(place, shape, dtype);
}

void provide_for_kernel(Executor& executor, Tensor& slot, const Tensor& like) {
  const auto is_aligned = [](const tl_view& view) {
    return view.byte_offset == 0 && reinterpret_cast<std::uintptr_t>(view.data) % 16 == 0;
  };
  if (slot.defined() && !(slot.is_contiguous() && is_aligned(block(slot).view))) slot = {};
  provide_for_loop(executor, slot, place_of(like), like.shape(), like.dtype());
}

void make_contiguous_for_kernel(Executor& executor, const Call& call, TensorList& tensors) {
  if (call.op->schema.form != Form::general || (call.kernel->flags & TL_KERNEL_TAKES_STRIDES) != 0)
    return;
  for (Tensor& tensor : tensors) {
    if (tensor.defined() && !tensor.is_contiguous()) tensor = duplicate(executor, tensor);
  }
}

void rethrow_naming(const std::string& name, const Error& error) {
  throw Error(error.kind(), "[" + name + "] " + error.what());
}

[[gnu::noinline]] void CallFrame::rethrow(const std::string& name, const Error& error) const {
  const CallFrame* outer = caller_;
  while (outer != nullptr && (op_ == nullptr || outer->op_ != op_)) outer = outer->caller_;
  if (outer != nullptr || dynamic_cast<const DeferredError*>(&error) != nullptr) throw;
  rethrow_naming(name, error);
}

}  // namespace tl::core
