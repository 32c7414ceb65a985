#include <algorithm>

#include "callback.hpp"
#include "direct.hpp"
#include "dispatch.hpp"
#include "elementwise.hpp"
#include "fusion/backlog.hpp"
#include "fusion/primitive_ops.hpp"
#include "recording.hpp"
#include "runtime.hpp"
#include "thread_state.hpp"
#include "tl/shapes_only.hpp"
#include "watch.hpp"

namespace tl::core {
namespace {

constexpr int max_depth = 64;

[[noreturn]] void fail_to_broadcast(const Invocation& call) {
  std::string shapes;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (!call.inputs[i].defined()) continue;
    shapes += (shapes.empty() ? "" : ", ") + call.input_name(i) + " is " +
              to_string(call.inputs[i].shape());
  }
  fail(ErrorKind::shape, "shapes do not broadcast: ", shapes);
}

SmallShape broadcast_shape(const Invocation& call) {
  SmallShape shape;
  for (const Tensor& input : call.inputs) {
    if (!input.defined()) continue;
    const Dims own = input.shape();
    if (own.size() > shape.size()) shape.insert(shape.begin(), own.size() - shape.size(), 1);
    auto extent = shape.end() - own.rank();
    for (const std::int64_t other : own) {
      if (*extent == 1) *extent = other;
      if (*extent++ != other && other != 1) fail_to_broadcast(call);
    }
  }
  return shape;
}

/// With a backlog, it is put off.
void run_elementwise(Runtime& runtime, Invocation& call, Call& raw, Backlog* backlog) {
  if (call.op->def.infer != nullptr) call_plugin(call.op->def.infer, &raw);
  const SmallShape shape = broadcast_shape(call);
  const auto computed = static_cast<DType>(call.kernel->loop_output);
  const bool widened = !DTypes(call.kernel->dtypes).contains(call.dtype);
  const DType dtype = widened && computed == DType::float32 ? call.dtype : computed;
  call.is_fused = backlog != nullptr && std::ranges::count(shape, 0) == 0;
  const Tensor& output = call.outputs.emplace_back(
      call.is_fused ? make_hollow(runtime, call.accelerator, dims(shape), dtype)
                    : allocate(runtime, call.accelerator, dims(shape), dtype));

  LoopOperands inputs;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    inputs.push_back({call.inputs[i].defined() ? &call.inputs[i] : nullptr, call.loop_dtype(i)});
  }
  const Loop loop = raw.loop(call, &tl_kernel_def::forward_loop, &tl_kernel_def::forward_trace);
  if (this_thread.infers_only) return;
  if (!call.is_fused) {
    return run_loop(runtime, call.accelerator, loop, dims(shape), inputs, {{&output, computed}});
  }
  const Step& step =
      backlog->add(runtime, call.accelerator, loop, dims(shape), inputs, {{&output, computed}});
  if (!call.has_backward_loop()) return;
  std::ranges::transform(step.inputs, call.inputs.begin(), &Step::Input::tensor);
}

/// To wait, the op would need a copy of memory that may change. Unless that memory is broadcast,
/// running the op costs no more than the copy. A tape needs the copy in any case.
bool is_cheaper_at_once(const Invocation& call, const Backlog& backlog) {
  if (!backlog.wrapped_memory_may_change || this_thread.tape != nullptr) return false;
  const std::int64_t results =
      call.op->def.form == TL_FORM_ELEMENTWISE ? element_count(dims(broadcast_shape(call))) : 0;
  return std::ranges::any_of(call.inputs, [&](const Tensor& input) {
    return input.defined() && is_foreign(input) && input.numel() >= results;
  });
}

/// False if the op must run now.
bool defer(Runtime& runtime, Invocation& call) {
  Backlog* backlog = this_thread.fusing;
  if (backlog == nullptr || this_thread.infers_only || checks_finite() ||
      (call.op->def.flags & TL_OP_IMPURE) != 0 || is_cheaper_at_once(call, *backlog))
    return false;
  const Setting<Backlog*> not_within(this_thread.fusing, nullptr);
  if (call.op->def.form == TL_FORM_ELEMENTWISE) {
    Call raw(runtime, &call, call);
    run_elementwise(runtime, call, raw, backlog);
    return true;
  }
  Tensor output = defer_primitive_op(*backlog, call);
  if (!output.defined()) return false;
  call.outputs.push_back(std::move(output));
  call.is_fused = is_cast(call);
  return true;
}

void take_outputs(const Runtime& runtime, Invocation& call, Results& results) {
  call.outputs = results.take();
  for (std::size_t i = 0; i < call.outputs.size(); ++i) {
    const Tensor& output = call.outputs[i];
    if (!output.defined()) fail(ErrorKind::plugin, "gave no tensor for output ", i);
    if (output.host() != &runtime) fail(ErrorKind::plugin, "output ", i, " is of another registry");
  }
}

void infer_outputs(Runtime& runtime, const Invocation& call, Call& raw) {
  if (call.op->def.infer != nullptr) return call_plugin(call.op->def.infer, &raw);
  const Tensor& first = call.inputs[0];
  for (std::int32_t i = 0; i < raw.output_count; ++i) {
    raw.outputs[i] = allocate(runtime, call.accelerator, first.shape(), first.dtype()).release();
  }
}

void run_general(Runtime& runtime, Invocation& call, Call& raw) {
  Results results(raw.output_count);
  raw.outputs = results.data();
  infer_outputs(runtime, call, raw);
  if (this_thread.infers_only) {
    if (std::count(raw.outputs, raw.outputs + raw.output_count, nullptr) != 0) {
      fail(ErrorKind::shape, "the shape of its result depends on its data, and cannot be inferred");
    }
    return take_outputs(runtime, call, results);
  }
  TensorList declared;
  for (tl_tensor* output : std::span(raw.outputs, raw.output_count)) {
    declared.push_back(Tensor::share(output));
  }
  if ((call.kernel->flags & TL_KERNEL_TAKES_STRIDES) == 0) {
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      if (!call.inputs[i].defined() || call.inputs[i].is_contiguous()) continue;
      call.inputs[i] = duplicate(call.inputs[i]);
      raw.input_handles[i] = call.inputs[i].handle();
    }
  }
  const CurrentDevice current(call.accelerator);
  const Setting plugin(this_thread.plugin, call.kernels_plugin());
  call_plugin(call.kernel->forward, &raw);
  take_outputs(runtime, call, results);
  for (std::size_t i = 0; i < declared.size(); ++i) {
    const Tensor& output = call.outputs[i];
    if (accelerator_of(output) != call.accelerator) {
      fail(ErrorKind::plugin, "output ", i, " is on ", output.device(), ", but the inputs are on ",
           device_of(call.accelerator));
    }
    if (declared[i].defined() &&
        (output.shape() != declared[i].shape() || output.dtype() != declared[i].dtype())) {
      fail(ErrorKind::plugin, "output ", i, " is ", output.dtype(), " ", output.shape(),
           ", but was inferred to be ", declared[i].dtype(), " ", declared[i].shape(),
           "; make its inference and its forward agree");
    }
  }
}

void run_composed(Runtime& runtime, Invocation& call, Call& raw) {
  Results results(raw.output_count);
  raw.outputs = results.data();
  call_plugin(call.op->def.compose, &raw);
  take_outputs(runtime, call, results);
}

/// A composite op with no rule of its own: the tape sees the ops that it calls.
bool is_transparent(const Op& op) {
  constexpr auto blocks = TL_INPUT_NO_GRADIENT | TL_INPUT_STOPS_GRADIENT;
  return op.def.form == TL_FORM_COMPOSITE && op.def.gradient == nullptr &&
         !std::all_of(op.inputs.begin(), op.inputs.end(),
                      [](const tl_input_def& input) { return (input.flags & blocks) != 0; });
}

/// Makes good the flags of a transparent op's inputs, which the ops that it calls know nothing of.
void shield_inputs(Invocation& call) {
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const bool refuses = call.input_has(i, TL_INPUT_NO_GRADIENT);
    const bool stops = call.input_has(i, TL_INPUT_STOPS_GRADIENT);
    if (!call.inputs[i].defined() || !(refuses || stops)) continue;
    const Tensor original = std::exchange(call.inputs[i], alias(call.inputs[i]));
    if (refuses) {
      record_barrier(call.name().c_str(), "has no derivative for this input", {&original, 1},
                     {&call.inputs[i], 1});
    }
  }
}

void run_transparent(Runtime& runtime, Invocation& call) {
  const TapeData* tape = this_thread.tape;
  const auto before = tape != nullptr ? std::ssize(tape->records) : 0;
  const Setting<Backlog*> at_once(this_thread.fusing, nullptr);  // a plugin may read any result
  shield_inputs(call);
  Call raw(runtime, &call, call);
  run_composed(runtime, call, raw);
  if (tape == nullptr) return;

  for (const Tensor& output : call.outputs) {
    const auto made_it = [&](const Invocation& step) { return holds(step.outputs, output); };
    if (holds(call.inputs, output) ||
        std::any_of(tape->records.rbegin(), tape->records.rend() - before, made_it))
      continue;
    record_barrier(call.name().c_str(),
                   "has no derivative: its output came from no op; detach it if it is a constant",
                   as_span(call.inputs), {&output, 1});
  }
}

void run_opaque(Runtime& runtime, Invocation& call) {
  Call raw(runtime, &call, call);
  raw.requires_grad = this_thread.tape != nullptr ? 1 : 0;
  const Stopwatch stopwatch(call.accelerator);
  const InsideKernel inside;
  if (call.op->def.form == TL_FORM_ELEMENTWISE) {
    run_elementwise(runtime, call, raw, nullptr);
    return stopwatch.stop(call.name(), Pass::forward);
  }
  if (call.op->is_composed()) {
    run_composed(runtime, call, raw);
  } else {
    run_general(runtime, call, raw);
  }
  stopwatch.stop(call.name(), Pass::forward);
  // An op may hand back an input, or a copy under its id, but a tape must see a new value.
  for (Tensor& output : call.outputs) {
    if (is_shared(output) || holds(call.inputs, output)) output = alias(output);
    if (!call.op->is_composed()) output = snapshot(output);
  }
}

}  // namespace

TensorList run_forward(Runtime& runtime, const Op& op, std::span<const tl_value> operands,
                       std::span<const tl_named_value> named) try {
  const Setting depth(this_thread.depth, this_thread.depth + 1);
  const Running running(&op);
  if (this_thread.depth > max_depth) {
    fail(ErrorKind::plugin, "ops are calling ops more than ", max_depth,
         " deep; does one call itself without end?");
  }
  Invocation call = core::bind(runtime, op, operands, named);
  check_inputs_are_local(call);
  if ((op.def.flags & TL_OP_IMPURE) != 0) note_impure(op);
  if (!defer(runtime, call)) {
    std::ranges::for_each(call.inputs, settle);
    if (is_transparent(op)) {
      run_transparent(runtime, call);
      return std::move(call.outputs);
    }
    run_opaque(runtime, call);
  }
  if (checks_finite() && !this_thread.infers_only) check_outputs_finite(call);
  if (needs_lineage()) note_lineage(call);
  if (this_thread.tape == nullptr) return std::move(call.outputs);
  TensorList outputs = call.outputs;
  record_invocation(std::move(call));
  return outputs;
} catch (const StepError&) {
  throw;
} catch (const Error& error) {
  rethrow_naming(op.description.name, error);
}

Tensor run_for_one(Runtime& runtime, const Op& op, std::span<const tl_value> operands,
                   std::span<const tl_named_value> named) {
  try {
    const Setting depth(this_thread.depth, this_thread.depth + 1);
    const Running running(&op);
    if (named.empty() && this_thread.depth <= max_depth) {
      if (Tensor output = run_directly(runtime, op, operands); output.defined()) return output;
    }
  } catch (const Error& error) {
    rethrow_naming(op.description.name, error);
  }
  return std::move(run_forward(runtime, op, operands, named)[0]);
}

}  // namespace tl::core

tl::ShapesOnly::ShapesOnly() : was_on_(std::exchange(core::this_thread.infers_only, true)) {}
tl::ShapesOnly::~ShapesOnly() { core::this_thread.infers_only = was_on_; }
