// One call's backward pass.

#include "dispatch/finite_check.hpp"
#include "dispatch/prepared_call.hpp"
#include "engine/builtins.hpp"
#include "engine/stopwatch.hpp"

namespace tl::core {
namespace {

/// The gradients have the output's shape.
TensorList submit_backward_loop(Executor& executor, const Call& call, const Tensor& upstream,
                                const Wanted& wanted, TensorList gradients) {
  Launch launch(call.loop(Pass::backward));
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const Tensor& input = call.inputs[i];
    const DType dtype = call.loop_dtype(i);
    if (wanted[i] != 0) {
      // Terms that are yet to be summed are not rounded to a half type first.
      const DType stored = input.shape() != upstream.shape() ? dtype : input.dtype();
      provide_for_loop(executor, gradients[i], call.place, upstream.shape(), stored);
    }
    launch.inputs.push_back(call.backward_reads(i) ? LoopOperand(input, dtype) : LoopOperand());
    launch.outputs.emplace_back(gradients[i], dtype);
  }
  launch.inputs.emplace_back(upstream, static_cast<DType>(call.kernel->loop_output));
  executor.submit(launch);
  return gradients;
}

TensorList run_backward_callback(const Call& call, tl_call_fn callback, const TensorList& upstream,
                                 const Wanted& wanted) {
  TensorList inputs = call.inputs;
  for (Tensor& input : inputs) {  // an elementwise op's plain numbers stayed on the CPU
    if (input.defined() && block(input).state != State::meta && place_of(input) != call.place)
      input = number_on(current_executor(), call.place, input);
  }
  const auto saved = detail::to_abi(call.saved);
  TensorList gradients(inputs.size());
  AbiCall raw(call, nullptr);
  raw.inputs = handles(inputs);
  raw.outputs = handles(call.outputs);
  raw.output_gradients = handles(upstream);
  raw.wanted = wanted.data();
  raw.input_gradients = handles(gradients);
  raw.saved = saved.data();
  raw.saved_count = std::ssize(saved);
  call_plugin(callback, &raw);
  return gradients;
}

TensorList run_custom(const Call& call, const TensorList& upstream) {
  const Tensors gradients = call.custom->backward(Tensors(upstream.begin(), upstream.end()),
                                                  Tensors(call.inputs.begin(), call.inputs.end()));
  if (gradients.size() != call.inputs.size()) {
    fail(ErrorKind::gradient, "gave ", gradients.size(), " gradients for ", call.inputs.size(),
         " inputs");
  }
  return {gradients.begin(), gradients.end()};
}

TensorList differentiate(Executor& executor, const Call& call, const TensorList& upstream,
                         const Wanted& wanted, const TensorList& buffers) {
  const InsideKernel inside;
  const Running running(call.op);
  if (call.op == nullptr) return run_custom(call, upstream);
  if (call.has_backward_loop())
    return submit_backward_loop(executor, call, upstream[0], wanted, buffers);
  if (call.is_deferred && call.op->schema.builtin == Builtin::cast)
    return {converted(executor, upstream[0], call.dtype)};
  const tl_kernel_def* kernel = call.kernel;
  if (call.op->schema.form == Form::general && kernel->backward != nullptr) {
    TensorList given = upstream;
    make_contiguous_for_kernel(executor, call, given);
    const CurrentDevice current(call.place.accelerator);
    const ScopedValue plugin(this_thread.plugin, call.kernels_plugin());
    return run_backward_callback(call, kernel->backward, given, wanted);
  }
  if (call.op->def.gradient != nullptr)
    return run_backward_callback(call, call.op->def.gradient, upstream, wanted);
  if (kernel != nullptr && kernel->op != nullptr) {
    fail(ErrorKind::gradient, "has no derivative on ", kernel->device,
         ": the kernel that another plugin adds there lacks a backward");
  }
  fail(ErrorKind::gradient, "has no derivative",
       call.place.accelerator != nullptr ? " on " + to_string(call.place.device()) : "");
}

/// Checks what the op gave, and sums an elementwise op's gradient back to its input's shape.
Tensor fit_to_input(Executor& executor, const Call& call, std::size_t index, Tensor gradient,
                    Tensor buffer) {
  const Tensor& input = call.inputs[index];
  if (!gradient.defined() || gradient.host() != input.host()) {
    fail(ErrorKind::gradient, "gave no gradient for ", call.input_name(index));
  }
  if (place_of(gradient) != place_of(input)) {
    fail(ErrorKind::gradient, "gave a gradient on ", gradient.device(), " for ",
         call.input_name(index), ", which is on ", input.device());
  }
  if (gradient.shape() == input.shape() && gradient.dtype() == input.dtype()) return gradient;
  if (!call.is_elementwise() || gradient.shape() != call.outputs[0].shape() ||
      compute_dtype(gradient.dtype()) != compute_dtype(input.dtype())) {
    fail(ErrorKind::gradient, "gave a ", gradient.dtype(), " ", gradient.shape(), " gradient for ",
         call.input_name(index), ", which is ", input.dtype(), " ", input.shape());
  }
  provide_for_kernel(executor, buffer, input);
  sum_to(executor, buffer, gradient);
  return buffer;
}

}  // namespace

void run_backward(Executor& executor, const Call& call, const TensorList& upstream,
                  const Wanted& wanted, TensorList& gradients) {
  if (call.custom && !call.custom->backward) return void(gradients = upstream);
  CallFrame(call.op).run(call.name(), [&] {
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i] != 0 && call.gradient_of(i) == InputGradient::missing) {
        fail(ErrorKind::gradient, "has no derivative for ", call.input_name(i));
      }
    }
    if (!call.is_deferred) std::ranges::for_each(upstream, materialize);
    const Stopwatch stopwatch(call.place.accelerator, !call.is_deferred && !this_thread.in_kernel);
    TensorList terms = differentiate(executor, call, upstream, wanted, gradients);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i] == 0) continue;
      const Tensor unsummed = checks_finite() ? terms[i] : Tensor();  // its operands can be shown
      gradients[i] = fit_to_input(executor, call, i, std::move(terms[i]), std::move(gradients[i]));
      if (!checks_finite()) continue;
      check_gradient_finite(call, i, unsummed, upstream);
      check_gradient_finite(call, i, gradients[i], upstream);
    }
    stopwatch.stop(call.name(), Pass::backward);
  });
}

}  // namespace tl::core
