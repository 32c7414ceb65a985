#include "fusion/group.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/tile_program.hpp"
#include "tl/parallel.hpp"

namespace tl::core {
namespace {

/// A forward loop has up to a few backward ones.
std::size_t most_loops(Place place, Pass pass) {
  if (place.accelerator != nullptr) return 32;  // its compiler takes far more than linear time
  return pass == Pass::forward ? 128 : 512;     // to bound the recursion through recipes
}

/// Each has a buffer that should stay in the cache.
constexpr std::size_t most_sums = 32;

bool is_array(const Tensor& input) {
  const DeferredLoop* producer = producer_if(State::pending, input);
  return !input.is_on_cpu() || (input.numel() > 1 && (producer == nullptr || !producer->is_sum()));
}

}  // namespace

Group::Group(Place place, Dims shape, Pass pass)
    : registry_(place.host), place_(place), shape_(shape), most_loops_(most_loops(place, pass)) {}

void Group::include(const TensorList& inputs) {
  for (const Tensor& input : inputs) {
    if (const DeferredLoop* recipe = producer_if(State::recipe, input)) {
      include(*recipe);
    } else if (input.defined() &&
               std::ranges::count(inputs_, input.handle(), &Tensor::handle) == 0) {
      inputs_.push_back(input);
    }
  }
}

void Group::include(const DeferredLoop& loop) {
  if (std::find(to_run_.rbegin(), to_run_.rend(), &loop) != to_run_.rend()) return;
  include(loop.inputs);
  to_run_.push_back(&loop);
}

bool Group::make_room_for(const TensorList& inputs) {
  if (added_.size() == most_loops_) return false;
  const auto [loops_before, inputs_before] = std::pair(to_run_.size(), inputs_.size());
  include(inputs);
  // A device's kernel takes only so many arrays, and each stays in memory while the group waits.
  if (is_empty() || std::ranges::none_of(std::span(inputs_).subspan(inputs_before), is_array) ||
      std::ranges::count_if(inputs_, is_array) <= TL_MAX_LOOP_INPUTS) {
    return true;
  }
  to_run_.resize(loops_before);
  inputs_.resize(inputs_before);
  return false;
}

void Group::add(const std::shared_ptr<const DeferredLoop>& loop, const LoopOperands& outputs) {
  to_run_.push_back(added_.emplace_back(loop).get());
  for (const LoopOperand& output : outputs) {
    if (!output.is_absent()) set_producer(results_.emplace_back(output.tensor->share()), loop);
  }
}

bool Group::add_sum(Sum sum) {
  std::erase_if(sums_, [](const Sum& earlier) { return !is_shared(earlier.target); });
  if (sums_.size() == most_sums) return false;
  if (!sums_.empty() && sums_[0].summation.blocks().slab != sum.summation.blocks().slab)
    return false;
  set_producer(sum.target, std::make_shared<DeferredLoop>(Loop{}, serial_));
  sums_.push_back(std::move(sum));
  return true;
}

bool Group::can_absorb(const Group& other) const {
  const bool sums_fit =
      sums_.empty() || other.sums_.empty() ||
      (sums_.size() + other.sums_.size() <= most_sums &&
       sums_[0].summation.blocks().slab == other.sums_[0].summation.blocks().slab);
  return place_.accelerator == nullptr && other.is_for(place_, shape_) && sums_fit &&
         std::ranges::count(to_run_, other.serial_, &DeferredLoop::group) != 0;
}

void Group::absorb(Group&& other) {
  for (const auto& loop : other.added_) include(*loop);
  added_.insert(added_.begin(), other.added_.begin(), other.added_.end());
  std::ranges::move(other.results_, std::back_inserter(results_));
  std::ranges::move(other.sums_, std::back_inserter(sums_));
}

void Group::run(Executor& executor) {
  registry_->require_open();  // otherwise the ops' names are gone too
  try {
    std::erase_if(results_, std::not_fn(is_shared));
    Tensors elements;
    for (const Tensor& result : results_)
      elements.push_back(executor.allocate(place_, shape_, result.dtype()));
    std::vector<Launch> launches;
    launches.reserve(to_run_.size());
    for (const DeferredLoop* loop : to_run_) {
      for (LoopOperand& output : launches.emplace_back(loop->launch).outputs) {
        const auto held = std::ranges::find(results_, output.id, &Tensor::id);
        if (held != results_.end()) output.tensor = &block(elements[held - results_.begin()]);
      }
    }
    if (!sums_.empty()) {
      run_with_sums(executor, launches);
    } else if (launches.size() == 1 && results_.size() == 1 && launches[0].outputs.size() == 1) {
      launches[0].label.reset();
      executor.submit(launches[0]);  // which has quicker ways for one small loop, and for a copy
    } else {
      run_pass(executor, place_, shape_, launches,
               place_.accelerator != nullptr ? name().c_str() : "");
    }
    for (std::size_t i = 0; i < results_.size(); ++i) set_elements(results_[i], elements[i]);
  } catch (const DeferredError&) {
    throw;
  } catch (const Error& error) {
    throw DeferredError(name(), labels().back(), error);
  }
}

/// The pass follows the sums' blocks, each of which is summed while it is in the cache.
void Group::run_with_sums(Executor& executor, std::span<const Launch> launches) const {
  std::vector<LoopOperand> terms(sums_.size());
  std::ranges::transform(sums_, terms.begin(), &Sum::terms);
  const TileProgram program(executor, *registry_, shape_, launches, terms);
  const detail::Blocks& blocks = sums_[0].summation.blocks();
  const std::int64_t capacity = std::min(parallel_grain, element_count(shape_));

  registry_->pool.parallel_for(blocks.count(), blocks.grain(), [&](auto begin, auto end) {
    TileProgram::Worker worker(program);
    Tensors memory;
    std::vector<std::byte*> buffers;
    for (const LoopOperand& value : terms) {
      memory.push_back(allocate(place_, {capacity}, value.stored));
      buffers.push_back(static_cast<std::byte*>(block(memory.back()).elements()));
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
    const Tensor total = executor.allocate(place_, sum.target.shape(), sum.target.dtype());
    sum.summation.finish(total, sum.divisor);
    set_elements(sum.target, total);
  }
}

std::string Group::name() const {
  std::vector<std::string_view> names;
  const auto mention = [&](std::string_view name) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  };
  for (const auto& loop : added_) mention(loop->launch.loop.name);
  for (const Sum& sum : sums_) mention(sum.name);
  return fmt::to_string(fmt::join(names, "+"));
}

std::vector<std::size_t> Group::labels() const {
  std::vector<std::size_t> list;
  list.reserve(added_.size() + sums_.size());
  for (const auto& loop : added_) list.push_back(loop->launch.label.value_or(0));
  for (const Sum& sum : sums_) list.push_back(sum.label);
  return list;
}

}  // namespace tl::core
