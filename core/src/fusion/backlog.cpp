#include "backlog.hpp"

#include <algorithm>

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
  while (!groups_.empty()) {
    try {
      run(groups_.begin());
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): reading them will fail
    }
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
  if (awaited != group) {
    return std::distance(groups_.begin(), awaited) < std::distance(groups_.begin(), group);
  }
  const auto recipe = awaited_recipe(input);
  return recipe && !(recipe->step->reads_callers_memory && this_thread.tape != nullptr);
}

Tensor Backlog::as_input(const Tensor& tensor, const Group& group) const {
  if (awaited_group(tensor) == group.serial()) return as_recipe(tensor);
  // A tape outlives the caller's memory, and what was wrapped under `fuse` may go before it ends.
  if (!is_foreign(tensor) || (this_thread.tape == nullptr && owner_of(tensor).id() < first_id_)) {
    return tensor;
  }
  const auto copy = std::ranges::find_if(group.inputs(), [&](const Tensor& input) {
    return input.id() == tensor.id() && !is_foreign(input);
  });
  return copy != group.inputs().end() ? *copy : duplicate(tensor);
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
  if (group == groups_.end()) group = groups_.emplace(group, runtime, accelerator, shape);

  const auto step = std::make_shared<Step>(Step{.loop = loop, .label = label});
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
  const bool has_joined =
      group->add_sum(target, terms, {terms.dtype(), terms.shape(), reduced}, divisor, name, label);
  return has_joined ? target : Tensor();
}

void Backlog::run(Groups::iterator group) {
  Groups taken;  // so that a group that fails is gone too
  taken.splice(taken.end(), groups_, group);
  for (const Tensor& input : group->inputs()) settle(input);
  try {
    const Stopwatch stopwatch(group->accelerator(), is_timed_);
    group->run();
    if (stopwatch.is_running()) stopwatch.stop(group->name(), pass_);
  } catch (const StepError& error) {
    failed_label = error.label;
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
  fail(ErrorKind::argument, "this tensor has no elements: its fused pass failed, or is still to ",
       "run on another thread, where it must stay until the fused function returns");
}

}  // namespace core

Fusion::Fusion() {
  if (core::this_thread.fusing == nullptr)
    backlog_ = std::make_unique<core::Backlog>(core::Pass::forward);
}

Fusion::~Fusion() = default;

void Fusion::finish() {
  if (backlog_) backlog_->finish();
}

}  // namespace tl
