// A forward pass: bind the arguments, infer the outputs, run or defer the op, and record it.

#include <algorithm>

#include "dispatch/finite_check.hpp"
#include "dispatch/prepared_call.hpp"
#include "dispatch/recording.hpp"
#include "engine/builtins.hpp"
#include "engine/short_path.hpp"
#include "engine/stopwatch.hpp"
#include "fusion/lazy_queue.hpp"

namespace tl::core {
namespace {

constexpr int max_depth = 64;

/// Whether the storages of two CPU tensors overlap.
bool may_share_storage(const Block& a, const Block& b) {
  const auto gap =
      reinterpret_cast<std::uintptr_t>(a.view.data) - reinterpret_cast<std::uintptr_t>(b.view.data);
  return gap < b.view.storage_bytes || -gap < a.view.storage_bytes;
}

void submit_elementwise(Executor& executor, Call& call, const ElementwiseOutput& inferred) {
  provide_for_loop(executor, call.outputs[0], call.place, dims(inferred.shape), inferred.dtype);
  Launch launch(call.loop(Pass::forward));
  for (std::size_t i = 0; i < call.inputs.size(); ++i)
    launch.inputs.emplace_back(call.inputs[i], call.loop_dtype(i));
  launch.outputs.emplace_back(call.outputs[0], static_cast<DType>(call.kernel->loop_output));
  executor.submit(launch);
}

bool join_sum(LazyQueue& queue, const Call& call, const Tensor& result) {
  const Tensor& x = call.inputs[0];
  const Value& axes = call.attribute_values().values[0];
  const auto reduced = axes.has_value() ? resolve_axes(axes.as<Shape>(), x.ndim())
                                        : std::vector<bool>(x.ndim(), true);
  std::int64_t terms = 1;
  for (std::size_t axis = 0; axis < reduced.size(); ++axis)
    terms *= reduced[axis] ? x.shape()[axis] : 1;
  const double divisor = call.op->schema.builtin == Builtin::mean ? static_cast<double>(terms) : 1;
  return result.dtype() == x.dtype() && result.numel() * terms == x.numel() &&
         queue.join_sum(call.name().c_str(), result, x, reduced, divisor);
}

/// Adds the op to a fused pass, or returns false if it must run now.
bool defer(LazyQueue& queue, Call& call) {
  TapeData* const tape = this_thread.tape;
  const NoFusion not_within;
  // To wait, the op needs a copy of memory that may change. A tape needs one in any case. Otherwise
  // running the op costs no more than the copy, unless that memory is broadcast.
  const auto takes_inputs = [&](std::int64_t results) {
    for (Tensor& input : call.inputs) {
      if (!input.defined() || !is_wrapped(input)) continue;
      if (tape != nullptr) input = tape->snapshots.of(queue.eager, input);
      if (tape == nullptr && queue.wrapped_memory_may_change && input.numel() >= results)
        return false;
    }
    return true;
  };
  if (call.is_elementwise()) {
    const ElementwiseOutput inferred = infer_elementwise(call);
    if (!takes_inputs(element_count(dims(inferred.shape)))) return false;
    submit_elementwise(queue, call, inferred);
    const DeferredLoop* loop = producer_if(State::pending, call.outputs[0]);
    if (loop != nullptr && call.has_backward_loop()) call.inputs = loop->inputs;
    return call.is_deferred = true;
  }
  const Builtin builtin = call.op->schema.builtin;
  const bool sums =
      (builtin == Builtin::sum || builtin == Builtin::mean) && is_pending(call.inputs[0]);
  if (!sums && (builtin != Builtin::cast || !takes_inputs(0))) return false;
  Tensor result = no_grad([&] { return infer_general(call)[0]; });
  if (!result.defined() ||
      (sums ? !join_sum(queue, call, result) : result.shape() != call.inputs[0].shape()))
    return false;
  call.outputs[0] = sums ? std::move(result) : converted(queue, call.inputs[0], result.dtype());
  call.is_deferred = !sums;
  return true;
}

void run_callback(Call& call, tl_call_fn callback, bool requires_grad) {
  AbiCall raw(call, &call);
  raw.requires_grad = requires_grad ? 1 : 0;
  raw.outputs = handles(call.outputs);
  call_plugin(callback, &raw);
  for (std::size_t i = 0; i < call.outputs.size(); ++i) {
    if (!call.outputs[i].defined()) fail(ErrorKind::plugin, "gave no tensor for output ", i);
    if (call.outputs[i].host() != call.place.host)
      fail(ErrorKind::plugin, "output ", i, " is of another registry");
  }
}

void compose(Call& call, bool requires_grad) {
  std::ranges::fill(call.outputs, Tensor());
  run_callback(call, call.op->def.compose, requires_grad);
}

void run_general(Executor& executor, Call& call, bool requires_grad) {
  const TensorList inferred = infer_general(call);
  if (!executor.computes()) {
    call.outputs = inferred;
    if (std::ranges::all_of(inferred, &Tensor::defined)) return;
    fail(ErrorKind::shape, "the shape of its result depends on its data, and cannot be inferred");
  }
  for (std::size_t i = 0; i < inferred.size(); ++i) {
    inferred[i].defined() ? provide_for_kernel(executor, call.outputs[i], inferred[i])
                          : void(call.outputs[i] = {});
  }
  make_contiguous_for_kernel(executor, call, call.inputs);
  const CurrentDevice current(call.place.accelerator);
  const ScopedValue plugin(this_thread.plugin, call.kernels_plugin());
  run_callback(call, call.kernel->forward, requires_grad);
  for (std::size_t i = 0; i < inferred.size(); ++i) {
    const Tensor& output = call.outputs[i];
    if (place_of(output) != call.place) {
      fail(ErrorKind::plugin, "output ", i, " is on ", output.device(), ", but the inputs are on ",
           call.place.device());
    }
    if (inferred[i].defined() &&
        (output.shape() != inferred[i].shape() || output.dtype() != inferred[i].dtype())) {
      fail(ErrorKind::plugin, "output ", i, " is ", output.dtype(), " ", output.shape(),
           ", but was inferred to be ", inferred[i].dtype(), " ", inferred[i].shape(),
           "; make its inference and its forward agree");
    }
  }
}

/// For an op that a tape records as a whole.
void run_opaque(Executor& executor, Call& call, bool requires_grad) {
  const Stopwatch stopwatch(call.place.accelerator);
  const InsideKernel inside;
  if (call.is_elementwise()) {
    submit_elementwise(executor, call, infer_elementwise(call));
    return stopwatch.stop(call.name(), Pass::forward);
  }
  const bool has_buffers = std::ranges::any_of(call.outputs, &Tensor::defined);
  call.op->is_composed() ? compose(call, requires_grad)
                         : run_general(executor, call, requires_grad);
  stopwatch.stop(call.name(), Pass::forward);
  if (has_buffers) return;
  // An op may hand back an input, or a copy under its id, but a tape must see a new value.
  for (Tensor& output : call.outputs) {
    if (is_shared(output) || holds(call.inputs, output)) output = alias(output);
    if (!call.op->is_composed()) output = snapshot(executor, output);
  }
}

void run_transparent(Call& call) {
  const TapeData* tape = this_thread.tape;
  const auto before = tape != nullptr ? std::ssize(tape->records) : 0;
  const NoFusion at_once;  // a plugin may read any result
  // The ops that it calls do not know which of its inputs have no gradient, so those get new ids.
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (!call.inputs[i].defined() || call.gradient_of(i) == InputGradient::flows) continue;
    const Tensor original = std::exchange(call.inputs[i], alias(call.inputs[i]));
    if (call.gradient_of(i) == InputGradient::stopped) continue;
    record_barrier(call.name().c_str(), "has no derivative for this input", {&original, 1},
                   {&call.inputs[i], 1});
  }
  compose(call, /*requires_grad=*/false);
  if (tape == nullptr) return;

  for (const Tensor& output : call.outputs) {
    const auto made_it = [&](const Call& inner) { return holds(inner.outputs, output); };
    if (holds(call.inputs, output) ||
        std::any_of(tape->records.rbegin(), tape->records.rend() - before, made_it))
      continue;
    record_barrier(call.name().c_str(),
                   "has no derivative: its output came from no op; detach it if it is a constant",
                   call.inputs, {&output, 1});
  }
}

}  // namespace

[[gnu::flatten]] bool PreparedCall::forward_unbound(ValueList operands, const tl_value* buffer,
                                                    Tensor& result) const {
  const auto is_ours = [&](const tl_value& value) {
    return value.type == TL_VALUE_TENSOR && value.as.tensor != nullptr &&
           value.as.tensor->host == &runtime;
  };
  const ThreadState& thread = this_thread;
  // A loop that calls an op takes the long way, which bounds the depth of calls.
  if (std::ssize(operands) != op.plain_inputs || !named_inputs_.empty() || !is_ours(operands[0]) ||
      thread.executor != nullptr || thread.fusion != nullptr || thread.profiler != nullptr ||
      thread.finite_checks != 0 ||
      (thread.running != nullptr && thread.running->is_elementwise())) {
    return false;
  }
  const Block& first = block(operands[0]);
  const DType dtype = first.element_type();
  const tl_kernel_def* kernel = op.cpu_kernels[first.dtype];
  if (kernel == nullptr || kernel->dtypes != TL_DTYPE_BIT(first.dtype)) return false;
  ShortPath path(first, parallel_grain);
  for (const tl_value& operand : operands) {
    if (!is_ours(operand) || !is_usable_here(operand.as.tensor) ||
        !path.add_input(&block(operand), dtype))
      return false;
    if (buffer != nullptr &&
        (!is_ours(*buffer) || may_share_storage(block(*buffer), block(operand))))
      return false;
  }
  const auto output_dtype = static_cast<DType>(kernel->loop_output);
  if (buffer == nullptr) result = allocate(first.place(), first.shape(), output_dtype);
  if (!path.add_output(buffer != nullptr ? &block(*buffer) : &block(result), output_dtype))
    return false;
  try {
    const InsideKernel inside;
    path.run({nullptr, kernel->forward_loop, nullptr, dtype, &op,
              attributes_ ? attributes_.get() : op.defaults.get()},
             &runtime);
  } catch (const Error& error) {
    CallFrame(&op).rethrow(op.description.name, error);
  }
  if (buffer == nullptr && is_recording()) record_unbound(operands, *kernel, result);
  return true;
}

[[gnu::noinline]] void PreparedCall::record_unbound(ValueList operands, const tl_kernel_def& kernel,
                                                    const Tensor& result) const {
  Call call;  // with braces, g++ would clear all of it, slowly
  call.op = &op;
  call.kernel = &kernel;
  call.place = place_of(result);
  call.dtype = block(operands[0]).element_type();
  call.attributes = attributes_;
  for (const tl_value& operand : operands) call.inputs.push_back(block(operand).share());
  call.outputs.push_back(result);
  record_call(std::move(call));
}

void PreparedCall::forward_bound(ValueList operands, std::span<Tensor> outputs,
                                 Saved* saved) const {
  Executor& executor = current_executor();
  const CallFrame frame(&op);
  frame.run(op.description.name, [&] {
    if (frame.depth() > max_depth) {
      fail(ErrorKind::plugin, "ops are calling ops more than ", max_depth,
           " deep; does one call itself without end?");
    }
    const Running running(&op);
    Call call = bind(executor, operands);
    check_inputs_are_local(call);
    for (Tensor& slot : outputs) call.outputs.push_back(std::move(slot));
    if (!op.schema.pure) note_impure(op);
    LazyQueue* queue = this_thread.fusion;
    if (queue == nullptr || !op.schema.pure || !executor.computes() || checks_finite() ||
        !defer(*queue, call)) {
      std::ranges::for_each(call.inputs, materialize);
      op.is_transparent
          ? run_transparent(call)
          : run_opaque(executor, call, saved != nullptr || this_thread.tape != nullptr);
    }
    if (checks_finite() && executor.computes() && !op.is_transparent) check_outputs_finite(call);
    if (saved != nullptr) {
      *saved = {.values = call.saved};
      for (const Tensor& output : call.outputs)
        saved->outputs.push_back(op.schema.backward_reads_outputs ? output : meta_like(output));
    }
    if (op.is_transparent || !is_recording())
      return void(std::ranges::move(call.outputs, outputs.begin()));
    std::ranges::copy(call.outputs, outputs.begin());
    record_call(std::move(call));
  });
}

}  // namespace tl::core
