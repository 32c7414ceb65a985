#include "direct.hpp"

#include <array>

#include "callback.hpp"
#include "recording.hpp"
#include "thread_state.hpp"
#include "tl/parallel.hpp"

namespace tl::core {
namespace {

/// 0 unless it has the model's dtype and shape, is contiguous, and is this thread's to use.
std::int64_t count_if_plain(const Runtime& runtime, const tl_value& operand,
                            const tl_tensor& model) {
  const tl_tensor* tensor = operand.as.tensor;
  if (operand.type != TL_VALUE_TENSOR || tensor == nullptr || tensor->host != &runtime ||
      tensor->dtype != model.dtype || tensor->view.ndim != model.view.ndim || !is_at_hand(tensor)) {
    return 0;
  }
  std::int64_t count = 1;
  for (std::int32_t axis = model.view.ndim; axis-- > 0; count *= model.view.shape[axis]) {
    if (tensor->view.shape[axis] != model.view.shape[axis] || tensor->view.strides[axis] != count)
      return 0;
  }
  return count;
}

}  // namespace

Tensor run_directly(Runtime& runtime, const Op& op, std::span<const tl_value> operands) {
  const ThreadState& state = this_thread;
  if (!op.is_plain || operands.size() != op.inputs.size() || operands[0].type != TL_VALUE_TENSOR ||
      operands[0].as.tensor == nullptr || state.fusing != nullptr || state.profiler != nullptr ||
      state.finite_checks != 0 || state.infers_only) {
    return {};
  }
  const tl_tensor& first = *operands[0].as.tensor;
  const tl_kernel_def* kernel = op.cpu_kernels[first.dtype];
  if (kernel == nullptr || kernel->dtypes != TL_DTYPE_BIT(first.dtype)) return {};
  std::array<const void*, TL_MAX_LOOP_INPUTS> inputs;
  std::int64_t count = 0;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    count = count_if_plain(runtime, operands[i], first);
    if (count == 0 || count > parallel_grain) return {};
    inputs[i] = tl_data(operands[i].as.tensor);
  }

  const Dims shape(first.view.shape, first.view.ndim);
  Tensor output = allocate(runtime, nullptr, shape, static_cast<DType>(kernel->loop_output));
  void* const elements = tl_data(output.handle());
  const tl_loop loop{sizeof(tl_loop), &runtime,      op.state.get(), op.raw_defaults.data(),
                     count,           inputs.data(), &elements};
  {
    const InsideKernel inside;
    call_plugin(kernel->forward_loop, &loop);
  }
  const bool has_lineage = needs_lineage();
  if (state.tape == nullptr && !has_lineage) return output;

  Invocation call;  // with braces, g++ would clear all of it, slowly
  call.op = &op;
  call.kernel = kernel;
  call.dtype = static_cast<DType>(first.dtype);
  for (const tl_value& operand : operands) call.inputs.push_back(Tensor::share(operand.as.tensor));
  call.outputs.push_back(output);
  if (has_lineage) note_lineage(call);
  if (state.tape != nullptr) record_invocation(std::move(call));
  return output;
}

}  // namespace tl::core
