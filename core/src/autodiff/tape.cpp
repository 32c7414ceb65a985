#include "tl/tape.hpp"

#include <algorithm>
#include <unordered_set>

#include "autodiff/backward_pass.hpp"

namespace tl {
namespace core {
namespace {

void check_request(const TapeData& tape, const Tensor& output, const Tensors& sources,
                   const Tensor& upstream) try {
  Host::of(output.host()).require_open();
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (sources[i].host() != output.host())
      fail(ErrorKind::argument, "a source belongs to another registry than the output");
    if (!can_have_gradient(sources[i])) {
      fail(ErrorKind::gradient, "source ", i, " is ", sources[i].dtype(),
           "; only float and complex tensors have gradients");
    }
  }
  check_upstream(output, upstream);
  const auto made_output = [&](const Call& call) { return holds(call.outputs, output); };
  if (!holds(sources, output) &&
      std::none_of(tape.records.rbegin(), tape.records.rend(), made_output) &&
      std::count(tape.results.begin(), tape.results.end(), output.id()) == 0) {
    fail(ErrorKind::gradient, "this tape did not record the output: it was computed ",
         "outside with_tape, under no_grad, or on another thread");
  }
} catch (const Error& error) {
  rethrow_naming("gradient", error);
}

/// Tells the tapes that are open now what the gradients depend on.
void record_gradients(const TapeData& tape, const Tensor& output, const Tensor& upstream,
                      const Tensors& gradients) {
  if (this_thread.tape == nullptr) {
    if (needs_lineage())
      note_lineage({.inputs = {output, upstream}, .outputs = {gradients.begin(), gradients.end()}});
    return;
  }
  Tensors seen{output, upstream};
  // The tape itself knows the way to its output. Another may not have seen those ops.
  if (this_thread.tape != &tape) {
    std::unordered_set<std::uint64_t> ids;
    for (const Call& call : tape.records) {
      std::copy_if(
          call.inputs.begin(), call.inputs.end(), std::back_inserter(seen),
          [&](const Tensor& input) { return input.defined() && ids.insert(input.id()).second; });
    }
  }
  record_barrier("gradient", no_second_derivative, seen, gradients);
}

}  // namespace
}  // namespace core

Tape::Tape() : data_(std::make_shared<core::TapeData>()) {}

Tensors Tape::gradient(const Tensor& output, const Tensors& sources, const Tensor& upstream) const {
  core::check_request(*data_, output, sources, upstream);
  const Tensor seed = upstream.defined() ? upstream : core::default_upstream(output);
  Tensors gradients = run_backward_pass(*data_, {&output, 1}, {&seed, 1}, sources);
  core::record_gradients(*data_, output, upstream, gradients);
  return gradients;
}

std::size_t Tape::operations_count() const { return data_->records.size(); }

std::vector<TapeRecord> Tape::records() const {
  std::vector<TapeRecord> list;
  for (const core::Call& call : data_->records) {
    core::Host::of(call.outputs[0].host()).require_open();  // the op's name went with it
    list.push_back({call.name(), core::ids_of(call.inputs), core::ids_of(call.outputs)});
  }
  return list;
}

}  // namespace tl
