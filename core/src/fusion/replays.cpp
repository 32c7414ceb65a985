#include "replays.hpp"

#include <array>

#include "../runtime.hpp"

namespace tl::core {

Tensor Replays::for_group(const Tensor& tensor, std::uint64_t group) {
  const Recipe* recipe = recipe_of(tensor);
  if (recipe == nullptr) return tensor;
  Count& count = counts_[recipe->step->group];
  if (std::exchange(count.latest_group, group) != group) ++count.groups;
  return count.groups <= 2 ? tensor : computed(tensor);
}

Tensor Replays::computed(const Tensor& tensor) {
  const Recipe* recipe = tensor.defined() ? recipe_of(tensor) : nullptr;
  if (recipe == nullptr) return tensor;
  if (const auto known = values_.find(tensor.id()); known != values_.end()) return known->second;

  std::array<Tensor, max_loop_operands> given;
  LoopOperands inputs;
  for (const auto& [input, dtype] : recipe->step->inputs) {
    const Tensor& elements = given[inputs.size()] = computed(input);
    inputs.push_back({elements.defined() ? &elements : nullptr, dtype});
  }
  const Tensor result = allocate_like(tensor, tensor.shape(), tensor.dtype());
  run_loop(Runtime::of(tensor.host()), accelerator_of(tensor), recipe->step->loop, tensor.shape(),
           inputs, {{&result, recipe->computed}});
  Tensor& value = values_[tensor.id()] = hollow(tensor);
  stop_waiting(value, result);
  return value;
}

}  // namespace tl::core
