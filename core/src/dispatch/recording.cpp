#include "dispatch/recording.hpp"

namespace tl {
namespace core {
namespace {

/// Whether its elements lie in a cache line of its own block, so that dropping them saves nothing.
bool is_tiny(const Tensor& tensor) {
  const Block& given = block(tensor);
  return given.state == State::materialized &&
         given.view.data == given.view.strides + given.view.ndim &&
         given.view.storage_bytes <= cache_line;
}

}  // namespace

std::vector<std::uint64_t> ids_of(std::span<const Tensor> tensors) {
  std::vector<std::uint64_t> ids;
  for (const Tensor& tensor : tensors) ids.push_back(tensor.defined() ? tensor.id() : 0);
  return ids;
}

void record_call(Call&& call) {
  if (needs_lineage()) note_lineage(call);
  TapeData* const tape = this_thread.tape;
  if (tape == nullptr) return;
  // A general op's backward gets no elements that it does not declare, so that a wrong schema
  // shows.
  const auto keep = [&](Tensor& tensor, bool is_read) {
    if (!tensor.defined()) return;
    if (is_read && is_wrapped(tensor) && current_executor().computes())
      tensor = tape->snapshots.of(current_executor(), tensor);
    if (!is_read && !(call.op && call.op->plain_inputs > 0 && is_tiny(tensor)))
      tensor = meta_like(tensor);
  };
  bool has_gradient = false;
  for (Tensor& output : call.outputs) {
    if (can_have_gradient(output) && !(call.op && call.op->stops_gradients)) {
      has_gradient = true;
      block(output).tape_serial.store(tape->outermost_serial, std::memory_order_relaxed);
    }
    keep(output, call.op && call.op->schema.backward_reads_outputs);
  }
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    import_lineage(call.inputs[i]);
    keep(call.inputs[i], has_gradient && call.backward_reads(i));
  }
  for (NamedValue& saved : call.saved) {
    if (saved.value.type() != ValueType::tensor) continue;
    Tensor tensor = saved.value.as<Tensor>();
    keep(tensor, /*is_read=*/true);
    saved.value = tensor;
  }
  for (TapeData* outer = tape->outer; outer != nullptr; outer = outer->outer)
    outer->records.push_back(call);
  tape->records.push_back(std::move(call));
}

void record_custom(CustomRecord record, std::span<const Tensor> inputs,
                   std::span<const Tensor> outputs) {
  Call call;
  call.custom = std::make_shared<CustomRecord>(std::move(record));
  call.inputs.assign(inputs.begin(), inputs.end());
  call.outputs.assign(outputs.begin(), outputs.end());
  check_inputs_are_local(call);
  record_call(std::move(call));
}

void record_barrier(const char* name, const char* reason, std::span<const Tensor> inputs,
                    std::span<const Tensor> outputs) {
  if (this_thread.no_grad || outputs.empty()) return;
  if (!is_recording() && std::ranges::all_of(inputs, is_usable_here, &Tensor::handle)) return;
  const auto refuse = [reason](const Tensors&, const Tensors&) -> Tensors {
    fail(ErrorKind::gradient, reason);
  };
  record_custom({name, refuse, /*reads_inputs=*/false}, inputs, outputs);
}

void note_impure(const Op& op) {
  for (TapeData* tape = this_thread.tape; tape != nullptr; tape = tape->outer) tape->impure = &op;
}

void import_lineage(const Tensor& value) {
  if (!value.defined() || !block(value).lineage) return;
  for (TapeData* tape = this_thread.tape; tape != nullptr; tape = tape->outer) {
    tape->unrecorded.import(value, tape->serial);
  }
}

}  // namespace core

using core::this_thread;

Tape::Recording::Recording(Tape& tape, bool records_its_sources)
    : data_(tape.data_), was_no_grad_(this_thread.no_grad), needs_lineage_(!records_its_sources) {
  if (data_->is_open.test_and_set()) fail(ErrorKind::gradient, "this tape is already recording");
  data_->serial = core::open_tape(needs_lineage_);
  data_->outer = std::exchange(this_thread.tape, data_.get());
  data_->outermost_serial =
      data_->outer != nullptr ? data_->outer->outermost_serial : data_->serial;
  this_thread.no_grad = false;
}

Tape::Recording::~Recording() {
  this_thread.tape = data_->outer;
  this_thread.no_grad = was_no_grad_;
  core::close_tape(data_->serial, needs_lineage_);
  data_->snapshots.clear();
  data_->is_open.clear();
}

NoGrad::NoGrad()
    : hidden_(std::exchange(this_thread.tape, nullptr)),
      was_no_grad_(std::exchange(this_thread.no_grad, true)) {}

NoGrad::~NoGrad() {
  this_thread.tape = hidden_;
  this_thread.no_grad = was_no_grad_;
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
  core::record_custom({std::move(name), std::move(from_one)}, inputs, {&result, 1});
  return result;
}

Tensor identity(const Tensor& x) {
  Tensor result = core::alias(x);
  core::record_custom({.name = "identity", .reads_inputs = false}, {&x, 1}, {&result, 1});
  return result;
}

}  // namespace tl
