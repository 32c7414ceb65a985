#include "backlog.hpp"

#include <algorithm>

#include "../recording.hpp"
#include "../watch.hpp"
#include "tl/fuse.hpp"

namespace tl {
namespace core {
namespace {

constexpr std::size_t most_groups = 8;

bool reads_callers_memory(const Tensor& input) {
  const Recipe* recipe = recipe_of(input);
  return recipe != nullptr ? recipe->step->reads_callers_memory : is_foreign(input);
}

}  // namespace

Backlog::Backlog(Pass pass)
    : pass_(pass), taking_ops_(this_thread.fusing, pass == Pass::forward ? this : nullptr) {}

/// A tensor may have been put somewhere before an exception, and must still get its elements.
Backlog::~Backlog() {
  on_pass = nullptr;
  finish_quietly(nullptr);
}

void Backlog::finish_quietly(const Runtime* only) noexcept {
  const auto is_meant = [&](const Group& group) {
    return only == nullptr || only == &group.runtime();
  };
  for (Groups::iterator group;
       (group = std::ranges::find_if(groups_, is_meant)) != groups_.end();) {
    try {
      run(group);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): reading them will fail
    }
  }
}

void Backlog::finish_for(const Runtime& runtime) noexcept {
  for (Backlog* backlog = this_thread.backlog; backlog != nullptr; backlog = backlog->outer_) {
    backlog->finish_quietly(&runtime);
  }
}

Backlog::Groups::iterator Backlog::find(std::uint64_t serial) {
  return std::ranges::find(groups_, serial, &Group::serial);
}

Backlog::Groups::iterator Backlog::find(const Runtime& runtime, const Accelerator* accelerator,
                                        Dims shape) {
  return std::ranges::find_if(
      groups_, [&](const Group& group) { return group.is_for(runtime, accelerator, shape); });
}

/// Whether a step can join the group while this input of it has no elements.
bool Backlog::may_wait_for(const Tensor& input, Groups::iterator group) {
  const auto awaited = find(awaited_group(input));
  if (awaited == groups_.end()) return false;
  if (awaited == group) {
    const auto recipe = awaited_recipe(input);
    return recipe && !(recipe->step->reads_callers_memory && this_thread.tape != nullptr);
  }
  if (std::distance(groups_.begin(), awaited) < std::distance(groups_.begin(), group)) return true;
  // The group can go last, unless another waits for it.
  const auto waits_for_it = [&](const Group& other) {
    return std::ranges::count(other.inputs(), group->serial(), awaited_group) != 0;
  };
  if (std::any_of(std::next(group), groups_.end(), waits_for_it)) return false;
  groups_.splice(groups_.end(), groups_, group);
  return true;
}

Tensor Backlog::as_input(const Tensor& tensor, const Group& group) {
  if (awaited_group(tensor) == group.serial()) return as_recipe(tensor);
  if (!is_foreign(tensor)) return replays.for_group(tensor, group.serial());
  // A tape outlives the fused function, and what that wraps may change or go at any time.
  if (this_thread.tape != nullptr) return this_thread.tape->snapshots.of(tensor);
  return wrapped_memory_may_change || owner_of(tensor).id() > first_id_ ? snapshots_.of(tensor)
                                                                        : tensor;
}

const Step& Backlog::add(Runtime& runtime, Accelerator* accelerator, const Loop& loop, Dims shape,
                         const LoopOperands& inputs, const LoopOperands& outputs) {
  if (groups_.size() == most_groups && find(runtime, accelerator, shape) == groups_.end())
    run(groups_.begin());
  for (const auto& [input, dtype] : inputs) {
    if (input == nullptr || awaited_group(*input) == 0) continue;
    if (!may_wait_for(*input, find(runtime, accelerator, shape))) settle(*input);
  }
  auto group = find(runtime, accelerator, shape);
  if (group == groups_.end()) group = groups_.emplace(group, runtime, accelerator, shape, pass_);

  const auto step =
      std::make_shared<Step>(Step{.loop = loop, .group = group->serial(), .label = label});
  for (const tl_value& attribute : loop.attributes) {
    step->raw_attributes.push_back(step->attributes.emplace_back(Value::from_abi(attribute)).abi());
  }
  step->loop.attributes = step->raw_attributes;
  for (const auto& [input, dtype] : inputs) {
    step->inputs.push_back({input != nullptr ? as_input(*input, *group) : Tensor(), dtype});
    step->reads_callers_memory |=
        input != nullptr && reads_callers_memory(step->inputs.back().tensor);
  }
  for (const auto& [output, dtype] : outputs) {
    step->outputs.emplace_back();
    if (output != nullptr) step->outputs.back() = {step.get(), output->dtype(), dtype};
  }
  if (group->add(step, outputs)) return *step;
  run(group);
  return add(runtime, accelerator, loop, shape, inputs, outputs);
}

Tensor Backlog::add_like(const Tensor& model, DType dtype, const Loop& loop,
                         const LoopOperands& inputs) {
  Runtime& runtime = Runtime::of(model.host());
  Tensor output = make_hollow(runtime, accelerator_of(model), model.shape(), dtype);
  add(runtime, accelerator_of(model), loop, model.shape(), inputs, {{&output, loop.dtype}});
  return output;
}

Tensor Backlog::add_sum(const char* name, const Tensor& terms, const std::vector<bool>& reduced,
                        Dims shape, double divisor) {
  const auto group = find(awaited_group(terms));
  if (group == groups_.end() || !awaited_recipe(terms) || !terms.is_on_cpu() ||
      !dtypes::inexact.contains(terms.dtype()) || element_count(shape) == terms.numel()) {
    return {};
  }
  Tensor target = make_hollow(Runtime::of(terms.host()), nullptr, shape, terms.dtype());
  const bool has_joined = group->add_sum(target, terms, {terms, reduced}, divisor, name, label);
  return has_joined ? target : Tensor();
}

/// A backward pass computes the forward values anyway, so it writes out those that still wait.
void Backlog::take_forward_work(Group& group) {
  if (outer_ == nullptr || outer_->pass_ != Pass::forward) return;
  const auto forward = std::ranges::find_if(
      outer_->groups_, [&](const Group& other) { return group.can_absorb(other); });
  if (forward == outer_->groups_.end()) return;
  for (const Tensor& input : forward->inputs()) settle(input);
  if (outer_->on_pass) outer_->on_pass(forward->labels());
  group.absorb(std::move(*forward));
  outer_->groups_.erase(forward);
}

void Backlog::run(Groups::iterator group) {
  Groups taken;  // so that a group that fails is gone too
  taken.splice(taken.end(), groups_, group);
  snapshots_.clear();             // or a long function would hold a copy of all that it ever read
  if (group->is_empty()) return;  // its first step failed to be made
  for (const Tensor& input : group->inputs()) settle(input);
  if (pass_ == Pass::backward) take_forward_work(*group);
  try {
    const InsideKernel inside;
    const Stopwatch stopwatch(group->accelerator(), is_timed_);
    group->run();
    if (stopwatch.is_running()) stopwatch.stop(group->name(), pass_);
  } catch (const StepError& error) {
    (pass_ == Pass::backward && outer_ != nullptr ? outer_ : this)->failed_label = error.label;
    throw;
  }
  if (on_pass) on_pass(group->labels());
}

void Backlog::finish() {
  while (!groups_.empty()) run(groups_.begin());
}

void Backlog::run_group(std::uint64_t serial) {
  for (Backlog* backlog = this_thread.backlog; backlog != nullptr; backlog = backlog->outer_) {
    const auto group = backlog->find(serial);
    if (group != backlog->groups_.end()) return backlog->run(group);
  }
  fail(ErrorKind::argument, "this tensor has no elements: its fused pass failed, or is the one ",
       "that is running, or waits on another thread, where the tensor must stay until then");
}

}  // namespace core

Fusion::Fusion(WrappedMemory wrapped) {
  if (core::this_thread.fusing == nullptr)
    backlog_ = std::make_unique<core::Backlog>(core::Pass::forward);
  if (wrapped == WrappedMemory::may_change)
    core::this_thread.fusing->wrapped_memory_may_change = true;
}

Fusion::~Fusion() = default;

void Fusion::finish() {
  if (backlog_) backlog_->finish();
}

}  // namespace tl
