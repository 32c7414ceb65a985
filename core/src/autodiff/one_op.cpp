#include "autodiff/one_op.hpp"

#include "autodiff/backward_pass.hpp"
#include "tl/shapes_only.hpp"

namespace tl::core {

struct CompositeRecord {
  Tape tape;
  const TapeData* data = nullptr;
  Tensors sources;  ///< for each operand, the value that the inner calls knew it as
};

namespace {

[[noreturn]] void fail_impure(const std::string& inner_op) {
  fail(ErrorKind::gradient, inner_op, "may differ when run again; pass backward what forward saved",
       ", which for execute is a context made by OpContext::with_grad");
}

/// The call as a tape would have kept it. This also checks what backward is given.
Call restored_call(const PreparedCall& prepared, ValueList operands, const Saved& saved,
                   std::size_t upstream_count, const Wanted& asked) {
  Executor& executor = current_executor();
  Call call = prepared.bind(executor, operands);
  if (std::ssize(saved.outputs) != call.op->schema.outputs)
    fail(ErrorKind::argument, "`saved` is of another op");
  if (upstream_count != saved.outputs.size() || asked.size() != operands.size()) {
    fail(ErrorKind::arity, "needs ", saved.outputs.size(), " upstream gradients and ",
         operands.size(), " for the inputs, but got ", upstream_count, " and ", asked.size());
  }
  for (std::size_t i = 0; Tensor & input : call.inputs) {
    if (i < asked.size() && asked[i] != 0 &&
        (operands[i].type != TL_VALUE_TENSOR || !can_have_gradient(input)))
      fail(ErrorKind::gradient, call.input_name(i),
           " has no gradient, as it is not a float or complex tensor");
    const bool is_read = call.backward_reads(i++);
    if (!input.defined() || call.op->is_transparent) continue;
    if (is_read) block(input).elements();  // forces it, or refuses a meta tensor
    if (!is_read && !call.has_backward_loop()) input = meta_like(input);
  }
  call.outputs.assign(saved.outputs.begin(), saved.outputs.end());
  call.saved = saved.values;
  make_contiguous_for_kernel(executor, call, call.inputs);
  make_contiguous_for_kernel(executor, call, call.outputs);
  return call;
}

}  // namespace

void forward_one_op(const PreparedCall& prepared, ValueList operands, std::span<Tensor> outputs,
                    Saved* saved) {
  if (saved == nullptr || !prepared.op.is_transparent)
    return prepared.forward(operands, outputs, saved);
  const auto record = std::make_shared<CompositeRecord>();
  const Tape::Recording recording(record->tape, /*records_its_sources=*/true);
  record->data = this_thread.tape;
  // Each operand becomes a value of its own, so that one given twice gets two gradients.
  std::vector<Value> own;
  for (const tl_value& operand : operands) {
    const Tensor source =
        operand.type == TL_VALUE_TENSOR ? identity(block(operand).share()) : Tensor();
    own.push_back(source.defined() ? source : Value::from_abi(operand));
    record->sources.push_back(source.defined() ? meta_like(source) : source);
  }
  prepared.forward(Operands(own).abi(), outputs, saved);
  saved->calls = record;
}

Saved saved_again(const PreparedCall& prepared, ValueList operands) {
  if (!prepared.op.schema.pure) fail_impure("");
  const NoGrad unrecorded;
  std::optional<ShapesOnly> inferring;
  if (prepared.op.is_elementwise() && !prepared.op.schema.backward_reads_outputs)
    inferring.emplace();
  Saved saved;
  TensorList outputs(prepared.op.schema.outputs);
  forward_one_op(prepared, operands, outputs, &saved);
  if (const Op* inner = saved.calls ? saved.calls->data->impure : nullptr)
    fail_impure("[" + inner->description.name + "] ");
  return saved;
}

void backward_one_op(const PreparedCall& prepared, TensorList upstream, ValueList operands,
                     const Saved& saved, const Wanted& asked, TensorList& gradients) {
  const NoGrad unrecorded;
  if (saved.outputs.empty() || (prepared.op.is_transparent && !saved.calls))
    return backward_one_op(prepared, std::move(upstream), operands, saved_again(prepared, operands),
                           asked, gradients);
  const Call call = restored_call(prepared, operands, saved, upstream.size(), asked);
  const bool has_upstream = std::ranges::any_of(upstream, &Tensor::defined);
  for (std::size_t i = 0; const Tensor& output : call.outputs) {
    if (upstream[i].defined()) check_upstream(output, upstream[i]);
    if (!upstream[i++].defined() && can_have_gradient(output)) upstream[i - 1] = zeros_like(output);
  }
  Wanted wanted(call.inputs.size());
  Tensors sources;
  for (std::size_t i = 0; i < asked.size(); ++i) {
    wanted[i] = asked[i] != 0 && has_upstream && call.gradient_of(i) != InputGradient::stopped;
    if (wanted[i] != 0 && call.op->is_transparent) sources.push_back(saved.calls->sources.at(i));
    if (wanted[i] == 0) gradients[i] = {};
  }
  gradients.resize(wanted.size());
  if (!sources.empty()) {
    const Tensors found = run_backward_pass(*saved.calls->data, saved.outputs, upstream, sources);
    for (std::size_t i = 0, next = 0; i < wanted.size(); ++i)
      gradients[i] = wanted[i] != 0 ? found[next++] : Tensor();
  } else if (std::ranges::count(wanted, 1) != 0) {
    run_backward(current_executor(), call, upstream, wanted, gradients);
  }
  gradients.resize(asked.size());
  for (std::size_t i = 0; i < asked.size(); ++i) {
    if (asked[i] != 0 && wanted[i] == 0) gradients[i] = zeros_like(call.inputs[i]);
  }
}

}  // namespace tl::core
