#include "callback.hpp"
#include "dispatch.hpp"
#include "elementwise.hpp"
#include "fusion/backlog.hpp"
#include "fusion/primitive_ops.hpp"
#include "primitives.hpp"
#include "runtime.hpp"
#include "thread_state.hpp"
#include "watch.hpp"

namespace tl::core {
namespace {

using Wanted = std::span<const std::uint8_t>;

/// Gradients in the output's shape.
TensorList run_backward_loop(Runtime& runtime, const Invocation& call, const Tensor& upstream,
                             Wanted wanted, Backlog* backlog) {
  TensorList gradients(call.inputs.size());
  LoopOperands inputs;
  LoopOperands outputs;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const Tensor& input = call.inputs[i];
    const DType dtype = call.loop_dtype(i);
    const bool is_read = input.defined() && !call.input_has(i, TL_INPUT_GRADIENT_IGNORES_DATA);
    inputs.push_back({is_read ? &input : nullptr, dtype});
    outputs.push_back({wanted[i] != 0 ? &gradients[i] : nullptr, dtype});
    if (wanted[i] == 0) continue;
    // Terms that are yet to be summed are not rounded to a half type first.
    const DType stored = input.shape() != upstream.shape() ? dtype : input.dtype();
    gradients[i] = backlog != nullptr
                       ? make_hollow(runtime, call.accelerator, upstream.shape(), stored)
                       : allocate_like(upstream, upstream.shape(), stored);
  }
  inputs.push_back({&upstream, static_cast<DType>(call.kernel->loop_output)});
  const Call raw(runtime, nullptr, call);
  const Loop loop = raw.loop(call, &tl_kernel_def::backward_loop, &tl_kernel_def::backward_trace);
  if (backlog != nullptr) {
    backlog->add(runtime, call.accelerator, loop, upstream.shape(), inputs, outputs);
  } else {
    run_loop(runtime, call.accelerator, loop, upstream.shape(), inputs, outputs);
  }
  return gradients;
}

TensorList run_backward_callback(Runtime& runtime, const Invocation& call, tl_call_fn callback,
                                 const TensorList& upstream, Wanted wanted) {
  Call raw(runtime, nullptr, call);
  TensorList numbers;  // an elementwise op's plain numbers stayed on the CPU
  for (tl_tensor*& input : raw.input_handles) {
    if (input == nullptr || input->view.data == nullptr ||
        accelerator_of(input) == call.accelerator)
      continue;
    input = numbers.emplace_back(number_on(call.accelerator, Tensor::share(input))).handle();
  }
  Call::Handles outputs = Call::handles(as_span(call.outputs));
  const Call::Handles output_gradients = Call::handles(as_span(upstream));
  const auto saved = detail::to_abi(call.saved);
  Results gradients(call.inputs.size());
  raw.outputs = outputs.data();
  raw.output_gradients = output_gradients.data();
  raw.wanted = wanted.data();
  raw.input_gradients = gradients.data();
  raw.saved = saved.data();
  raw.saved_count = std::ssize(saved);
  call_plugin(callback, &raw);
  return gradients.take();
}

TensorList run_one_off(const Invocation& call, const TensorList& upstream) {
  const Tensors gradients = call.one_off->backward(Tensors(upstream.begin(), upstream.end()),
                                                   Tensors(call.inputs.begin(), call.inputs.end()));
  if (gradients.size() != call.inputs.size()) {
    fail(ErrorKind::gradient, "gave ", gradients.size(), " gradients for ", call.inputs.size(),
         " inputs");
  }
  return {gradients.begin(), gradients.end()};
}

TensorList differentiate(Runtime& runtime, const Invocation& call, const TensorList& upstream,
                         Wanted wanted, Backlog* backlog) {
  const InsideKernel inside;
  const Running running(call.op);
  if (call.op == nullptr) return run_one_off(call, upstream);
  const tl_kernel_def* kernel = call.kernel;
  if (call.has_backward_loop())
    return run_backward_loop(runtime, call, upstream[0], wanted, backlog);
  if (backlog != nullptr && is_cast(call)) return {converted(upstream[0], call.dtype, backlog)};
  if (call.op->def.form == TL_FORM_GENERAL && kernel->backward != nullptr) {
    TensorList given = upstream;
    for (Tensor& gradient : given) {
      if (gradient.defined() && (kernel->flags & TL_KERNEL_TAKES_STRIDES) == 0) {
        gradient = contiguous(gradient);
      }
    }
    const CurrentDevice current(call.accelerator);
    const Setting plugin(this_thread.plugin, call.kernels_plugin());
    return run_backward_callback(runtime, call, kernel->backward, given, wanted);
  }
  if (call.op->def.gradient == nullptr) {
    if (kernel != nullptr && kernel->op != nullptr) {
      fail(ErrorKind::gradient, "has no derivative on ", kernel->device,
           ": the kernel that another plugin adds there lacks a backward");
    }
    fail(ErrorKind::gradient, "has no derivative",
         call.accelerator != nullptr ? " on " + to_string(call.accelerator->device) : "");
  }
  return run_backward_callback(runtime, call, call.op->def.gradient, upstream, wanted);
}

/// Checks what the op gave, and sums an elementwise op's gradient back to its input's shape.
Tensor fit_to_input(Runtime& runtime, const Invocation& call, std::size_t index, Tensor gradient,
                    Backlog* backlog) {
  const Tensor& input = call.inputs[index];
  if (!gradient.defined() || gradient.host() != &runtime) {
    fail(ErrorKind::gradient, "gave no gradient for ", call.input_name(index));
  }
  if (accelerator_of(gradient) != accelerator_of(input)) {
    fail(ErrorKind::gradient, "gave a gradient on ", gradient.device(), " for ",
         call.input_name(index), ", which is on ", input.device());
  }
  if (gradient.shape() == input.shape() && gradient.dtype() == input.dtype()) return gradient;
  if (call.op == nullptr || call.op->def.form != TL_FORM_ELEMENTWISE ||
      gradient.shape() != call.outputs[0].shape() ||
      compute_dtype(gradient.dtype()) != compute_dtype(input.dtype())) {
    fail(ErrorKind::gradient, "gave a ", gradient.dtype(), " ", gradient.shape(), " gradient for ",
         call.input_name(index), ", which is ", input.dtype(), " ", input.shape());
  }
  return summed_to(gradient, input.shape(), input.dtype(), backlog);
}

}  // namespace

TensorList run_backward(const Invocation& call, const TensorList& upstream, Wanted wanted,
                        Backlog* backlog) try {
  if (call.one_off && !call.one_off->backward) return upstream;
  Runtime& runtime = Runtime::of(call.outputs[0].host());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i] != 0 && call.input_has(i, TL_INPUT_NO_GRADIENT)) {
      fail(ErrorKind::gradient, "has no derivative for ", call.input_name(i));
    }
  }
  if (backlog == nullptr) std::ranges::for_each(upstream, settle);
  const Stopwatch stopwatch(call.accelerator, backlog == nullptr && !this_thread.in_kernel);
  TensorList gradients = differentiate(runtime, call, upstream, wanted, backlog);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i] == 0) continue;
    const Tensor terms = checks_finite() ? gradients[i] : Tensor();
    gradients[i] = fit_to_input(runtime, call, i, std::move(gradients[i]), backlog);
    if (!checks_finite()) continue;
    check_gradient_finite(call, i, terms, upstream);  // before the sum, its operands can be shown
    check_gradient_finite(call, i, gradients[i], upstream);
  }
  stopwatch.stop(call.name(), Pass::backward);
  return gradients;
} catch (const StepError&) {
  throw;
} catch (const Error& error) {
  rethrow_naming(call.name(), error);
}

}  // namespace tl::core
