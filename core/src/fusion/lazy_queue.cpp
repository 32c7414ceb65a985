#include "fusion/lazy_queue.hpp"

#include <algorithm>

#include "engine/builtins.hpp"
#include "engine/stopwatch.hpp"

namespace tl {
namespace core {
namespace {

constexpr std::size_t most_groups = 8;

thread_local constinit LazyQueue* innermost_queue = nullptr;

bool reads_wrapped_memory(const Tensor& input) {
  const DeferredLoop* recipe = producer_if(State::recipe, input);
  return recipe != nullptr ? recipe->reads_wrapped_memory : input.defined() && is_wrapped(input);
}

}  // namespace

void DeferredLoop::force() const { LazyQueue::run_group(group); }

LazyQueue::LazyQueue(Pass pass)
    : pass_(pass),
      outer_(std::exchange(innermost_queue, this)),
      taking_ops_(this_thread.fusion, pass == Pass::forward ? this : nullptr) {}

/// A pending tensor may have been stored away before an exception, and must still get elements.
LazyQueue::~LazyQueue() {
  on_pass = nullptr;
  finish_quietly(nullptr);
  innermost_queue = outer_;
}

void LazyQueue::finish_quietly(const Host* only) noexcept {
  const auto is_meant = [&](const Group& group) {
    return only == nullptr || only == group.place().host;
  };
  for (Groups::iterator group;
       (group = std::ranges::find_if(groups_, is_meant)) != groups_.end();) {
    try {
      run(group);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): reading them will fail
    }
  }
}

void LazyQueue::finish_for(const Host& host) noexcept {
  for (LazyQueue* queue = innermost_queue; queue != nullptr; queue = queue->outer_)
    queue->finish_quietly(&host);
}

LazyQueue::Groups::iterator LazyQueue::find(std::uint64_t serial) {
  return std::ranges::find(groups_, serial, &Group::serial);
}

LazyQueue::Groups::iterator LazyQueue::find(Place place, Dims shape) {
  return std::ranges::find_if(groups_,
                              [&](const Group& group) { return group.is_for(place, shape); });
}

/// Whether a loop can join the group while this input of it has no elements.
bool LazyQueue::may_stay_pending(const Tensor& input, Groups::iterator group) {
  const DeferredLoop& producer = *producer_if(State::pending, input);
  const auto awaited = find(producer.group);
  if (awaited == groups_.end()) return false;
  // The input would become a recipe, which a tape must not keep if what it reads may change.
  if (awaited == group)
    return !producer.is_sum() && !(producer.reads_wrapped_memory && this_thread.tape != nullptr);
  if (std::distance(groups_.begin(), awaited) < std::distance(groups_.begin(), group)) return true;
  // The group can go last, unless another waits for it.
  const auto waits_for_it = [&](const Group& other) {
    return std::ranges::count(other.inputs(), group->serial(), awaited_group) != 0;
  };
  if (std::any_of(std::next(group), groups_.end(), waits_for_it)) return false;
  groups_.splice(groups_.end(), groups_, group);
  return true;
}

Tensor LazyQueue::as_input(const Tensor& tensor, const Group& group) {
  if (awaited_group(tensor) == group.serial()) return as_recipe(tensor);
  if (!tensor.defined() || !is_wrapped(tensor))
    return recomputation.for_group(tensor, group.serial());
  const bool may_change = wrapped_memory_may_change || owner_of(tensor).id() > first_id_;
  return may_change ? snapshots_.of(eager, tensor) : tensor;
}

Tensor LazyQueue::allocate(Place place, Dims shape, DType dtype) {
  return std::ranges::count(shape, 0) != 0 ? eager.allocate(place, shape, dtype)
                                           : make_meta(place, shape, dtype);
}

void LazyQueue::submit(const Launch& launch) {
  const Place place = launch.result().place();
  const Dims shape = launch.result().shape();
  if (element_count(shape) == 0) return;
  if (groups_.size() == most_groups && find(place, shape) == groups_.end()) run(groups_.begin());
  TensorList given;
  for (const LoopOperand& operand : launch.inputs) {
    const Tensor& input = given.emplace_back(Tensor::share(operand.tensor));
    if (awaited_group(input) != 0 && !may_stay_pending(input, find(place, shape)))
      materialize(input);
  }
  TensorList inputs(given.size());
  auto group = find(place, shape);
  for (;; run(std::exchange(group, groups_.end()))) {
    if (group == groups_.end()) group = groups_.emplace(group, place, shape, pass_);
    std::ranges::transform(given, inputs.begin(),
                           [&](auto& input) { return as_input(input, *group); });
    if (group->make_room_for(inputs)) break;
  }

  const auto loop = std::make_shared<DeferredLoop>(launch.loop, group->serial());
  for (std::size_t i = 0; i < inputs.size(); ++i)
    loop->launch.inputs.emplace_back(inputs[i], launch.inputs[i].computed);
  for (const LoopOperand& output : launch.outputs)
    loop->launch.outputs.emplace_back(output).tensor = nullptr;
  loop->launch.label = label;
  loop->reads_wrapped_memory = std::ranges::any_of(inputs, reads_wrapped_memory);
  loop->inputs = std::move(inputs);
  group->add(loop, launch.outputs);
}

void LazyQueue::submit_sum(const Tensor& target, const Tensor& terms) {
  if (join_sum("sum", target, terms, axes_summed(terms.shape(), target.shape()), 1)) return;
  const Tensor sum = eager.allocate(place_of(target), target.shape(), target.dtype());
  eager.submit_sum(sum, terms);
  set_elements(target, sum);
}

bool LazyQueue::join_sum(const char* name, const Tensor& target, const Tensor& terms,
                         std::vector<bool> reduced, double divisor) {
  const auto group = find(awaited_group(terms));
  if (group == groups_.end() || producer_if(State::pending, terms)->is_sum() ||
      !terms.is_on_cpu() || !dtypes::inexact.contains(terms.dtype()) ||
      target.numel() == terms.numel()) {
    return false;
  }
  return group->add_sum(
      {target, {terms, terms.dtype()}, {terms, std::move(reduced)}, divisor, name, label});
}

/// A backward pass computes the forward values anyway, so it writes out those that are pending.
void LazyQueue::take_forward_work(Group& group) {
  if (outer_ == nullptr || outer_->pass_ != Pass::forward) return;
  const auto forward = std::ranges::find_if(
      outer_->groups_, [&](const Group& other) { return group.can_absorb(other); });
  if (forward == outer_->groups_.end()) return;
  std::ranges::for_each(forward->inputs(), materialize);
  if (outer_->on_pass) outer_->on_pass(forward->labels());
  group.absorb(std::move(*forward));
  outer_->groups_.erase(forward);
}

void LazyQueue::run(Groups::iterator group) {
  Groups taken;  // so that a group that fails is gone too
  taken.splice(taken.end(), groups_, group);
  snapshots_.clear();             // otherwise a long function would hold a copy of all that it read
  if (group->is_empty()) return;  // an error came before its first loop was added
  std::ranges::for_each(group->inputs(), materialize);
  if (pass_ == Pass::backward) take_forward_work(*group);
  try {
    const InsideKernel inside;
    // The call that needs the elements may have a stream of its own, or be inferring shapes.
    const ScopedValue<Executor*> own(this_thread.executor, &eager);
    const Stopwatch stopwatch(group->place().accelerator, is_timed_);
    group->run(eager);
    if (stopwatch.is_running()) stopwatch.stop(group->name(), pass_);
  } catch (const DeferredError& error) {
    (pass_ == Pass::backward && outer_ != nullptr ? outer_ : this)->failed_label = error.label;
    throw;
  }
  if (on_pass) on_pass(group->labels());
}

void LazyQueue::finish() {
  while (!groups_.empty()) run(groups_.begin());
}

void LazyQueue::run_group(std::uint64_t serial) {
  for (LazyQueue* queue = innermost_queue; queue != nullptr; queue = queue->outer_) {
    const auto group = queue->find(serial);
    if (group != queue->groups_.end()) return queue->run(group);
  }
  fail(ErrorKind::argument,
       "this tensor has no elements: its fused pass failed, or is still running");
}

}  // namespace core

using core::this_thread;

Fusion::Fusion(WrappedMemory wrapped) {
  if (this_thread.fusion == nullptr)
    queue_ = std::make_unique<core::LazyQueue>(core::Pass::forward);
  if (wrapped == WrappedMemory::may_change) this_thread.fusion->wrapped_memory_may_change = true;
}

Fusion::Fusion(PassObserver on_pass)
    : queue_(std::make_unique<core::LazyQueue>(core::Pass::forward)) {
  queue_->on_pass = std::move(on_pass);
}

Fusion::~Fusion() = default;

void Fusion::finish() {
  if (queue_) queue_->finish();
}

void Fusion::set_label(std::size_t label) {
  if (queue_) queue_->label = label;
}

std::optional<std::size_t> Fusion::failed_label() {
  return this_thread.fusion != nullptr ? this_thread.fusion->failed_label : std::nullopt;
}

NoFusion::NoFusion() : hidden_(std::exchange(this_thread.fusion, nullptr)) {}
NoFusion::~NoFusion() { this_thread.fusion = hidden_; }

}  // namespace tl
