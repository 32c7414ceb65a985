#include "tl/tape.hpp"

#include <algorithm>
#include <memory_resource>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "dispatch.hpp"
#include "fusion/backlog.hpp"
#include "primitives.hpp"
#include "recording.hpp"
#include "runtime.hpp"
#include "thread_state.hpp"
#include "watch.hpp"

namespace tl {
namespace core {
namespace {

Tensor in_dtype(Tensor gradient, DType dtype, Backlog* backlog = nullptr) {
  if (!gradient.defined() || gradient.dtype() == dtype) return gradient;
  Tensor result = converted(gradient, dtype, backlog);
  if (checks_finite() && dtypes::halves.contains(dtype)) check_narrowing_finite(result, gradient);
  return result;
}

/// One backward pass over a tape.
class Sweep {
 public:
  /// Finds the values that depend on the sources.
  Sweep(const TapeData& tape, const tl_host* host, const Tensors& sources)
      : unrecorded_(tape.unrecorded.dependents_of(sources)) {
    values_.reserve(tape.records.size() + sources.size());
    steps_.reserve(tape.records.size());
    for (const Tensor& source : sources) values_[source.id()].is_source = true;
    for (const auto& [id, source] : unrecorded_) values_[id].is_source = true;
    for (const Invocation& call : tape.records) {
      if (call.outputs[0].host() == host) link(call);  // another registry's ops may be gone
    }
  }

  void run(const Tensor& output, const Tensor& upstream) {
    if (Dependent* value = find(output)) value->gradient = upstream;
    for (const auto& [call, first_link] : std::views::reverse(steps_)) {
      Dependent* const* links = &links_[first_link];
      call->is_fused&& checks_finite() ? step(unfused(*call), links) : step(*call, links);
      if (call->is_fused) backlog_.replays.forget(call->outputs[0]);
    }
    backlog_.finish();
    for (const auto& [id, source] : unrecorded_) {
      if (!values_.at(id).gradient.defined()) continue;
      fail(ErrorKind::gradient, "[gradient] the output depends on source ", source,
           " through ops that ran on another thread, which this tape did not record; run them on ",
           "the tape's thread, or under no_grad if their result is a constant");
    }
  }

  Tensor gradient_of(const Tensor& source) const {
    const Tensor& gradient = values_.at(source.id()).gradient;
    if (!gradient.defined()) return zeros_like(source);
    return alias(snapshot(contiguous(in_dtype(gradient, source.dtype()))));
  }

 private:
  struct Dependent {
    Tensor gradient;
    bool is_source = false;
  };

  Dependent* find(const Tensor& tensor) {
    const auto found = values_.find(tensor.id());
    return found != values_.end() ? &found->second : nullptr;
  }

  void link(const Invocation& call) {
    const std::size_t first = links_.size();
    bool depends = false;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const bool passes = call.inputs[i].defined() && !call.input_has(i, TL_INPUT_STOPS_GRADIENT);
      depends |= links_.emplace_back(passes ? find(call.inputs[i]) : nullptr) != nullptr;
    }
    if (!depends) return links_.resize(first);
    steps_.emplace_back(&call, first);
    for (const Tensor& output : call.outputs) {
      links_.push_back(can_have_gradient(output) ? &values_[output.id()] : nullptr);
    }
  }

  /// Frees each gradient once it is used, unless it was asked for.
  static Tensor take_gradient(Dependent* value, DType dtype, Backlog* backlog) {
    if (value == nullptr) return {};
    if (value->is_source) return in_dtype(value->gradient, dtype, backlog);
    return in_dtype(std::move(value->gradient), dtype, backlog);
  }

  Invocation unfused(Invocation call) {
    call.is_fused = false;
    for (Tensor& input : call.inputs) input = backlog_.replays.computed(input);
    return call;
  }

  void step(const Invocation& call, Dependent* const* links) {
    Backlog* backlog = call.is_fused ? &backlog_ : nullptr;
    const std::span inputs(links, call.inputs.size());
    const std::span outputs(links + inputs.size(), call.outputs.size());
    TensorList upstream;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      upstream.push_back(take_gradient(outputs[i], call.outputs[i].dtype(), backlog));
    }
    if (std::none_of(upstream.begin(), upstream.end(), std::mem_fn(&Tensor::defined))) return;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] && !upstream[i].defined()) upstream[i] = zeros_like(call.outputs[i]);
    }
    boost::container::small_vector<std::uint8_t, 8> wanted;
    for (const Dependent* input : inputs) wanted.push_back(input != nullptr);
    TensorList gradients = run_backward(call, upstream, {wanted.data(), wanted.size()}, backlog);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i]) accumulate(inputs[i]->gradient, call, i, std::move(gradients[i]), backlog);
    }
  }

  static void accumulate(Tensor& total, const Invocation& call, std::size_t input, Tensor gradient,
                         Backlog* backlog) {
    if (!total.defined()) {
      total = std::move(gradient);
      return;
    }
    // In a half type a long sum would stall: 256 + 1 is 256 in bfloat16.
    const DType dtype = compute_dtype(gradient.dtype());
    Tensor sum =
        total.dtype() == dtype && gradient.dtype() == dtype
            ? added(total, gradient, backlog)
            : added(in_dtype(total, dtype, backlog), in_dtype(gradient, dtype, backlog), backlog);
    if (checks_finite()) check_accumulation_finite(call, input, sum, total, gradient);
    total = std::move(sum);
  }

  /// What other threads computed from the sources. No gradient may reach it.
  std::unordered_map<std::uint64_t, std::size_t> unrecorded_;
  Backlog backlog_{Pass::backward};
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<std::uint64_t, Dependent> values_{&memory_};
  /// For each step, its inputs and then its outputs. Null for those that get no gradient.
  std::vector<Dependent*> links_;
  std::vector<std::pair<const Invocation*, std::size_t>> steps_;  // with its first link
};

void check_request(const TapeData& tape, const Tensor& output, const Tensors& sources,
                   const Tensor& upstream) {
  Runtime::of(output.host()).require_open();
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const Tensor& source = sources[i];
    if (source.host() != output.host()) {
      fail(ErrorKind::argument, "[gradient] a source belongs to another registry than the output");
    }
    if (!can_have_gradient(source)) {
      fail(ErrorKind::gradient, "[gradient] source ", i, " is ", source.dtype(),
           "; only float and complex tensors have gradients");
    }
  }
  if (!can_have_gradient(output)) {
    fail(ErrorKind::gradient, "[gradient] the output is ", output.dtype(),
         "; only a float or complex one can be differentiated");
  }
  if (upstream.defined() && upstream.host() != output.host()) {
    fail(ErrorKind::argument, "[gradient] the upstream gradient belongs to another registry");
  }
  if (upstream.defined() && upstream.device() != output.device()) {
    fail(ErrorKind::device, "[gradient] the upstream gradient is on ", upstream.device(),
         ", but the output is on ", output.device(), "; move it with to()");
  }
  if (upstream.defined() &&
      (upstream.shape() != output.shape() || upstream.dtype() != output.dtype())) {
    fail(upstream.dtype() != output.dtype() ? ErrorKind::dtype : ErrorKind::shape,
         "[gradient] the upstream gradient is ", upstream.dtype(), " ", upstream.shape(),
         ", but the output is ", output.dtype(), " ", output.shape());
  }

  const auto made_output = [&](const Invocation& call) { return holds(call.outputs, output); };
  if (!holds(sources, output) &&
      std::none_of(tape.records.rbegin(), tape.records.rend(), made_output) &&
      std::count(tape.results.begin(), tape.results.end(), output.id()) == 0) {
    fail(ErrorKind::gradient, "[gradient] this tape did not record the output: it was computed ",
         "outside with_tape, under no_grad, or on another thread");
  }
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
    for (const Invocation& call : tape.records) {
      std::copy_if(
          call.inputs.begin(), call.inputs.end(), std::back_inserter(seen),
          [&](const Tensor& input) { return input.defined() && ids.insert(input.id()).second; });
    }
  }
  record_barrier("gradient",
                 "differentiating a gradient is not supported; detach it to use it as a constant",
                 seen, gradients);
}

}  // namespace
}  // namespace core

Tape::Tape() : data_(std::make_shared<core::TapeData>()) {}

Tensors Tape::gradient(const Tensor& output, const Tensors& sources, const Tensor& upstream) const {
  core::check_request(*data_, output, sources, upstream);
  Tensors gradients = no_grad([&] {
    core::Sweep sweep(*data_, output.host(), sources);
    const auto ones = [&] {
      const MutableTensor one = empty_like(output, {}, output.dtype());
      one.fill(1);
      return one.view(output.shape(), Shape(output.shape().size(), 0));
    };
    sweep.run(output, upstream.defined() ? upstream : ones());
    Tensors results;
    for (const Tensor& source : sources) results.push_back(sweep.gradient_of(source));
    return results;
  });
  core::record_gradients(*data_, output, upstream, gradients);
  return gradients;
}

std::size_t Tape::operations_count() const { return data_->records.size(); }

std::vector<TapeRecord> Tape::records() const {
  std::vector<TapeRecord> list;
  for (const core::Invocation& call : data_->records) {
    core::Runtime::of(call.outputs[0].host()).require_open();  // the op's name went with it
    list.push_back({call.name(), core::ids_of(core::as_span(call.inputs)),
                    core::ids_of(core::as_span(call.outputs))});
  }
  return list;
}

}  // namespace tl
