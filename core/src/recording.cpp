#include "recording.hpp"

#include "thread_state.hpp"

namespace tl {
namespace core {

namespace {

/// A general op's backward gets no elements that it does not declare, so that a wrong schema shows.
void keep_for_backward(const Invocation& call, Tensor& tensor, bool read) {
  if (!tensor.defined()) return;
  if (read) {
    if (is_foreign(tensor)) tensor = this_thread.tape->snapshots.of(tensor);
  } else if (call.op == nullptr || !call.op->is_plain || !is_small(tensor)) {
    tensor = hollow(tensor);
  }
}

void append(Invocation&& call) {
  for (TapeData* tape = this_thread.tape->outer; tape != nullptr; tape = tape->outer) {
    tape->records.push_back(call);
  }
  this_thread.tape->records.push_back(std::move(call));
}

}  // namespace

std::vector<std::uint64_t> ids_of(std::span<const Tensor> tensors) {
  std::vector<std::uint64_t> ids;
  for (const Tensor& tensor : tensors) ids.push_back(tensor.defined() ? tensor.id() : 0);
  return ids;
}

void record_invocation(Invocation&& call) {
  const bool reads_outputs = call.op && (call.op->def.flags & TL_OP_GRADIENT_READS_OUTPUTS) != 0;
  const bool reads_inputs = !call.one_off || call.one_off->reads_inputs;
  bool has_gradient = false;
  for (Tensor& output : call.outputs) {
    if (can_have_gradient(output) && !(call.op && call.op->stops_gradients)) {
      has_gradient = true;
      tape_stamp(output).store(this_thread.tape->outermost_serial, std::memory_order_relaxed);
    }
    keep_for_backward(call, output, reads_outputs);
  }
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    import_lineage(call.inputs[i]);
    const bool ignored = !reads_inputs || call.input_has(i, TL_INPUT_GRADIENT_IGNORES_DATA);
    keep_for_backward(call, call.inputs[i], has_gradient && !ignored);
  }
  for (NamedValue& saved : call.saved) {
    if (saved.value.type() != ValueType::tensor) continue;
    Tensor tensor = saved.value.as<Tensor>();
    keep_for_backward(call, tensor, /*read=*/true);
    saved.value = tensor;
  }
  append(std::move(call));
}

void record_step(OneOff step, std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  Invocation call;
  call.one_off = std::make_shared<OneOff>(std::move(step));
  call.inputs.assign(inputs.begin(), inputs.end());
  call.outputs.assign(outputs.begin(), outputs.end());
  check_inputs_are_local(call);
  if (needs_lineage()) note_lineage(call);
  if (this_thread.tape != nullptr) record_invocation(std::move(call));
}

void record_barrier(const char* name, const char* reason, std::span<const Tensor> inputs,
                    std::span<const Tensor> outputs) {
  if (this_thread.paused || outputs.empty()) return;
  const auto refuse = [reason](const Tensors&, const Tensors&) -> Tensors {
    fail(ErrorKind::gradient, reason);
  };
  record_step({name, refuse, /*reads_inputs=*/false}, inputs, outputs);
}

void note_impure(const Op& op) {
  for (TapeData* tape = this_thread.tape; tape != nullptr; tape = tape->outer) tape->impure = &op;
}

void import_lineage(const Tensor& value) {
  if (!value.defined() || !lineage_of(value)) return;
  for (TapeData* tape = this_thread.tape; tape != nullptr; tape = tape->outer) {
    tape->unrecorded.import(value, tape->serial);
  }
}

}  // namespace core

using core::this_thread;

Tape::Recording::Recording(Tape& tape, bool records_its_sources)
    : data_(tape.data_), was_paused_(this_thread.paused), needs_lineage_(!records_its_sources) {
  if (data_->is_open.test_and_set()) fail(ErrorKind::gradient, "this tape is already recording");
  data_->serial = core::open_tape(needs_lineage_);
  data_->outer = std::exchange(this_thread.tape, data_.get());
  data_->outermost_serial =
      data_->outer != nullptr ? data_->outer->outermost_serial : data_->serial;
  this_thread.paused = false;
}

Tape::Recording::~Recording() {
  this_thread.tape = data_->outer;
  this_thread.paused = was_paused_;
  core::close_tape(data_->serial, needs_lineage_);
  data_->snapshots.clear();
  data_->is_open.clear();
}

NoGrad::NoGrad()
    : hidden_(std::exchange(this_thread.tape, nullptr)),
      was_paused_(std::exchange(this_thread.paused, true)) {}

NoGrad::~NoGrad() {
  this_thread.tape = hidden_;
  this_thread.paused = was_paused_;
}

Tensor record(std::string name, const Tensors& inputs, const Tensor& output,
              BackwardFunction backward) {
  if (!backward) fail(ErrorKind::argument, "[", name, "] needs a backward function");
  for (const Tensor& input : inputs) {
    if (input.host() != output.host()) {
      fail(ErrorKind::argument, "[", name, "] its inputs and output are of different registries");
    }
  }
  auto from_one = [backward = std::move(backward)](const Tensors& upstream, const Tensors& given) {
    return backward(upstream[0], given);
  };
  Tensor result = core::alias(output);
  core::record_step({std::move(name), std::move(from_one)}, inputs, {&result, 1});
  return result;
}

Tensor identity(const Tensor& x) {
  Tensor result = core::alias(x);
  core::record_step({.name = "identity", .reads_inputs = false}, {&x, 1}, {&result, 1});
  return result;
}

}  // namespace tl
