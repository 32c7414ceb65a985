#include "group.hpp"

#include <algorithm>

#include "../primitives.hpp"
#include "splice.hpp"
#include "tile_program.hpp"

namespace tl::core {
namespace {

/// A forward step has up to a few backward ones.
std::size_t most_steps(const Accelerator* accelerator, Pass pass) {
  if (accelerator != nullptr) return 32;     // its compiler takes far more than linear time
  return pass == Pass::forward ? 128 : 512;  // to bound the recursion through recipes
}

/// Each has a buffer that should stay in the cache.
constexpr std::size_t most_sums = 32;

bool is_array(const Tensor& input) {
  const bool is_sum = awaited_group(input) != 0 && !awaited_recipe(input);
  return !input.is_on_cpu() || (input.numel() > 1 && !is_sum);
}

/// Sooner than a tile program could be made.
void run_alone(Runtime& runtime, const Step& step, std::span<const Store> stores) {
  if (step.loop.only_copies) return copy(stores[0].target, step.inputs[0].tensor);
  LoopOperands outputs;
  for (const std::optional<Recipe>& output : step.outputs) {
    outputs.push_back({});
    if (!output) continue;
    const auto store = std::ranges::find(stores, &*output, &Store::value);
    if (store != stores.end()) outputs.back() = {&store->target, output->computed};
  }
  run_loop(runtime, nullptr, step.loop, stores[0].target.shape(), step.operands(), outputs);
}

}  // namespace

Group::Group(Runtime& runtime, Accelerator* accelerator, Dims shape, Pass pass)
    : runtime_(&runtime),
      accelerator_(accelerator),
      shape_(shape),
      serial_(next_id()),
      most_steps_(most_steps(accelerator, pass)) {}

bool Group::is_for(const Runtime& runtime, const Accelerator* accelerator, Dims shape) const {
  return runtime_ == &runtime && accelerator_ == accelerator && shape == shape_;
}

void Group::Reach::include(const Step& step) {
  if (std::find(steps.rbegin(), steps.rend(), &step) != steps.rend()) return;
  for (const auto& [tensor, dtype] : step.inputs) {
    if (!tensor.defined()) continue;
    if (const Recipe* recipe = recipe_of(tensor)) {
      include(*recipe->step);
    } else if (std::ranges::find(inputs, tensor.handle(), &Tensor::handle) == inputs.end()) {
      inputs.push_back(tensor);
    }
  }
  steps.push_back(&step);
}

bool Group::add(const std::shared_ptr<const Step>& step, const LoopOperands& outputs) {
  if (added_.size() == most_steps_) return false;
  // A device's kernel takes only so many arrays, and each stays in memory while the group waits.
  const auto [steps, inputs] = std::pair(reach_.steps.size(), reach_.inputs.size());
  reach_.include(*step);
  const auto new_inputs = std::span(reach_.inputs).subspan(inputs);
  if (!added_.empty() && std::ranges::any_of(new_inputs, is_array) &&
      std::ranges::count_if(reach_.inputs, is_array) > TL_MAX_LOOP_INPUTS) {
    reach_.steps.resize(steps);
    reach_.inputs.resize(inputs);
    return false;
  }
  added_.push_back(step);
  for (std::size_t i = 0; const std::optional<Recipe>& recipe : step->outputs) {
    const Tensor* output = outputs[i++].tensor;
    if (recipe) start_waiting(results_.emplace_back(*output), serial_, {step, &*recipe});
  }
  return true;
}

bool Group::add_sum(const Tensor& target, const Tensor& terms, Summation summation, double divisor,
                    const char* name, std::size_t label) {
  std::erase_if(sums_, [](const Sum& sum) { return !is_shared(sum.target); });
  if (sums_.size() == most_sums) return false;
  if (!sums_.empty() && sums_[0].summation.blocks().slab != summation.blocks().slab) return false;
  start_waiting(target, serial_, nullptr);
  sums_.push_back(
      {target, awaited_recipe(terms).get(), std::move(summation), divisor, name, label});
  return true;
}

bool Group::can_absorb(const Group& other) const {
  const bool sums_fit =
      sums_.empty() || other.sums_.empty() ||
      (sums_.size() + other.sums_.size() <= most_sums &&
       sums_[0].summation.blocks().slab == other.sums_[0].summation.blocks().slab);
  return accelerator_ == nullptr && other.is_for(*runtime_, accelerator_, shape_) && sums_fit &&
         std::ranges::count(reach_.steps, other.serial_, &Step::group) != 0;
}

void Group::absorb(Group&& other) {
  for (const auto& step : other.added_) reach_.include(*step);
  added_.insert(added_.begin(), other.added_.begin(), other.added_.end());
  std::ranges::move(other.results_, std::back_inserter(results_));
  std::ranges::move(other.sums_, std::back_inserter(sums_));
}

void Group::run() {
  runtime_->require_open();  // or the ops' names are gone too
  try {
    run_pass();
  } catch (const StepError&) {
    throw;
  } catch (const Error& error) {
    throw StepError(name(), labels().back(), error);
  }
}

void Group::run_pass() {
  std::erase_if(results_, std::not_fn(is_shared));
  std::vector<Store> stores;
  stores.reserve(results_.size());
  for (const Tensor& result : results_) {
    stores.push_back({awaited_recipe(result).get(), allocate_like(result, shape_, result.dtype())});
  }
  if (accelerator_ != nullptr) {
    run_spliced(*runtime_, *accelerator_, name(), reach_.steps, stores);
  } else if (!sums_.empty()) {
    run_with_sums(stores);
  } else if (reach_.steps.size() == 1 && !stores.empty()) {
    run_alone(*runtime_, *reach_.steps[0], stores);
  } else {
    const TileProgram program(runtime_.get(), shape_, reach_.steps, stores, {});
    runtime_->pool.parallel_for(element_count(shape_), parallel_grain, [&](auto begin, auto end) {
      TileProgram::Worker(program).run(begin, end);
    });
  }
  for (std::size_t i = 0; i < stores.size(); ++i) stop_waiting(results_[i], stores[i].target);
}

/// The pass follows the sums' blocks, each of which is summed while it is in the cache.
void Group::run_with_sums(const std::vector<Store>& stores) const {
  std::vector<const Recipe*> terms(sums_.size());
  std::ranges::transform(sums_, terms.begin(), &Sum::terms);
  const TileProgram program(runtime_.get(), shape_, reach_.steps, stores, terms);
  const detail::Blocks& blocks = sums_[0].summation.blocks();
  const std::int64_t capacity = std::min(parallel_grain, element_count(shape_));

  runtime_->pool.parallel_for(blocks.count(), blocks.grain(), [&](auto begin, auto end) {
    TileProgram::Worker worker(program);
    Tensors memory;
    std::vector<std::byte*> buffers;
    for (const Recipe* value : terms) {
      const MutableTensor buffer = allocate(*runtime_, nullptr, {capacity}, value->stored);
      memory.push_back(buffer);
      buffers.push_back(static_cast<std::byte*>(buffer.mutable_bytes()));
    }
    for (std::int64_t next = 0; begin < end; begin = next) {
      const detail::Blocks::Block first = blocks.at(begin);
      next = blocks.are_adjacent() ? std::min(end, begin + blocks.grain()) : begin + 1;
      if (blocks.are_adjacent()) {
        worker.run(first.source, blocks.at(next).source, buffers);
      } else {
        for (std::int64_t row = 0; row < first.rows; ++row) {
          const std::int64_t source = first.source + row * blocks.slab.inner;
          worker.run(source, source + first.width, buffers, row * first.width);
        }
      }
      for (std::size_t i = 0; i < sums_.size(); ++i) {
        sums_[i].summation.add(begin, next, buffers[i], first.width);
      }
    }
  });
  for (const Sum& sum : sums_) {
    const Tensor total = allocate_like(sum.target, sum.target.shape(), sum.target.dtype());
    sum.summation.finish(total, sum.divisor);
    stop_waiting(sum.target, total);
  }
}

std::string Group::name() const {
  std::vector<std::string_view> names;
  std::string text;
  const auto mention = [&](std::string_view name) {
    if (std::ranges::find(names, name) != names.end()) return;
    text.append(names.empty() ? "" : "+").append(name);
    names.push_back(name);
  };
  for (const auto& step : added_) mention(step->loop.name);
  for (const Sum& sum : sums_) mention(sum.name);
  return text;
}

std::vector<std::size_t> Group::labels() const {
  std::vector<std::size_t> list;
  list.reserve(added_.size() + sums_.size());
  for (const auto& step : added_) list.push_back(step->label);
  for (const Sum& sum : sums_) list.push_back(sum.label);
  return list;
}

}  // namespace tl::core
