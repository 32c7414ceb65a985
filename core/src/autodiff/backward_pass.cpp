#include "autodiff/backward_pass.hpp"

#include <algorithm>
#include <memory_resource>
#include <ranges>
#include <unordered_map>

#include "dispatch/finite_check.hpp"
#include "dispatch/prepared_call.hpp"
#include "engine/builtins.hpp"
#include "fusion/lazy_queue.hpp"

namespace tl::core {
namespace {

Tensor in_dtype(Executor& executor, Tensor gradient, DType dtype) {
  if (!gradient.defined() || gradient.dtype() == dtype) return gradient;
  Tensor result = converted(executor, gradient, dtype);
  if (checks_finite() && dtypes::halves.contains(dtype)) check_narrowing_finite(result, gradient);
  return result;
}

/// In a half type a long sum would stall, since 256 + 1 is 256 in bfloat16. So this widens them.
Tensor accumulated(Executor& executor, const Tensor& total, const Tensor& gradient) {
  const DType dtype = compute_dtype(gradient.dtype());
  if (total.dtype() == dtype && gradient.dtype() == dtype) return added(executor, total, gradient);
  return added(executor, in_dtype(executor, total, dtype), in_dtype(executor, gradient, dtype));
}

class BackwardPass {
 public:
  /// Finds the values that depend on the sources.
  BackwardPass(const TapeData& tape, const tl_host* host, const Tensors& sources)
      : unrecorded_(tape.unrecorded.dependents_of(sources)) {
    values_.reserve(tape.records.size() + sources.size());
    calls_.reserve(tape.records.size());
    for (const Tensor& source : sources) values_[source.id()].is_source = true;
    for (const auto& [id, source] : unrecorded_) values_[id].is_source = true;
    for (const Call& call : tape.records) {
      if (call.outputs[0].host() == host) link(call);  // another registry's ops may be gone
    }
  }

  void seed(const Tensor& output, const Tensor& upstream) {
    Dependent* value = upstream.defined() ? find(output) : nullptr;
    if (value == nullptr) return;
    value->gradient =
        value->gradient.defined() ? accumulated(eager_, value->gradient, upstream) : upstream;
  }

  void run() {
    for (const auto& [call, first_link] : std::views::reverse(calls_)) {
      const bool must_be_eager = call->is_deferred && checks_finite();
      must_be_eager ? differentiate(undeferred(*call), &links_[first_link])
                    : differentiate(*call, &links_[first_link]);
      if (call->is_deferred) queue_.recomputation.forget(call->outputs[0]);
    }
    queue_.finish();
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
    return as_own_value(in_dtype(eager_, gradient, source.dtype()));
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

  void link(const Call& call) {
    const std::size_t first = links_.size();
    bool depends = false;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const bool passes = call.inputs[i].defined() && call.gradient_of(i) != InputGradient::stopped;
      depends |= links_.emplace_back(passes ? find(call.inputs[i]) : nullptr) != nullptr;
    }
    if (!depends) return links_.resize(first);
    calls_.emplace_back(&call, first);
    for (const Tensor& output : call.outputs) {
      links_.push_back(can_have_gradient(output) ? &values_[output.id()] : nullptr);
    }
  }

  /// Frees each gradient once it is used, unless it was asked for.
  static Tensor take_gradient(Dependent* value) {
    return value == nullptr   ? Tensor()
           : value->is_source ? value->gradient
                              : std::exchange(value->gradient, {});
  }

  Call undeferred(Call call) {
    call.is_deferred = false;
    for (Tensor& input : call.inputs) input = queue_.recomputation.computed(input);
    return call;
  }

  void differentiate(const Call& call, Dependent* const* links) {
    Executor& executor = call.is_deferred && eager_.computes() ? queue_ : eager_;
    const std::span inputs(links, call.inputs.size());
    const std::span outputs(links + inputs.size(), call.outputs.size());
    TensorList upstream;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      upstream.push_back(in_dtype(executor, take_gradient(outputs[i]), call.outputs[i].dtype()));
    }
    if (std::ranges::none_of(upstream, &Tensor::defined)) return;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] && !upstream[i].defined()) upstream[i] = zeros_like(call.outputs[i]);
    }
    Wanted wanted;
    for (const Dependent* input : inputs) wanted.push_back(input != nullptr);
    TensorList gradients(inputs.size());
    run_backward(executor, call, upstream, wanted, gradients);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] == nullptr) continue;
      Tensor& total = inputs[i]->gradient;
      Tensor sum =
          total.defined() ? accumulated(executor, total, gradients[i]) : std::move(gradients[i]);
      if (total.defined() && checks_finite())
        check_accumulation_finite(call, i, sum, total, gradients[i]);
      total = std::move(sum);
      gradients[i] = {};
    }
  }

  Executor& eager_ = current_executor();
  /// What other threads computed from the sources. No gradient may reach it.
  std::unordered_map<std::uint64_t, std::size_t> unrecorded_;
  LazyQueue queue_{Pass::backward};
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<std::uint64_t, Dependent> values_{&memory_};
  /// For each call, its inputs and then its outputs. Null for those that get no gradient.
  std::vector<Dependent*> links_;
  std::vector<std::pair<const Call*, std::size_t>> calls_;  // each with its first link
};

}  // namespace

Tensors run_backward_pass(const TapeData& tape, std::span<const Tensor> outputs,
                          std::span<const Tensor> upstream, const Tensors& sources) {
  const NoGrad unrecorded;
  BackwardPass pass(tape, outputs[0].host(), sources);
  for (std::size_t i = 0; i < outputs.size(); ++i) pass.seed(outputs[i], upstream[i]);
  pass.run();
  Tensors gradients;
  for (const Tensor& source : sources) gradients.push_back(pass.gradient_of(source));
  return gradients;
}

void check_upstream(const Tensor& output, const Tensor& upstream) {
  if (!can_have_gradient(output)) {
    fail(ErrorKind::gradient, "the output is ", output.dtype(),
         "; only a float or complex one can be differentiated");
  }
  if (!upstream.defined()) return;
  if (upstream.host() != output.host())
    fail(ErrorKind::argument, "the upstream gradient belongs to another registry");
  if (place_of(upstream) != place_of(output)) {
    fail(ErrorKind::device, "the upstream gradient is on ", upstream.device(),
         ", but the output is on ", output.device(), "; move it with to()");
  }
  if (upstream.shape() != output.shape() || upstream.dtype() != output.dtype()) {
    fail(upstream.dtype() != output.dtype() ? ErrorKind::dtype : ErrorKind::shape,
         "the upstream gradient is ", upstream.dtype(), " ", upstream.shape(),
         ", but the output is ", output.dtype(), " ", output.shape());
  }
}

Tensor as_own_value(const Tensor& gradient) {
  return alias(snapshot(current_executor(), gradient.contiguous()));
}

Tensor default_upstream(const Tensor& output) {
  const MutableTensor one = empty_like(output, {}, output.dtype());
  one.fill(1);
  return make_view(one, output.shape(), Shape(output.shape().size(), 0), 0);
}

}  // namespace tl::core
