#include "fusion/recomputation.hpp"

namespace tl::core {

Tensor Recomputation::for_group(const Tensor& tensor, std::uint64_t group) {
  const DeferredLoop* recipe = producer_if(State::recipe, tensor);
  if (recipe == nullptr) return tensor;
  Count& count = counts_[recipe->group];
  if (std::exchange(count.latest_group, group) != group) ++count.groups;
  return count.groups <= 2 ? tensor : computed(tensor);
}

Tensor Recomputation::computed(const Tensor& tensor) {
  const DeferredLoop* recipe = producer_if(State::recipe, tensor);
  if (recipe == nullptr) return tensor;
  if (const auto known = values_.find(tensor.id()); known != values_.end()) return known->second;
  Launch launch(recipe->launch.loop);
  TensorList inputs;
  for (const Tensor& input : recipe->inputs) {
    const DType dtype = recipe->launch.inputs[inputs.size()].computed;
    launch.inputs.emplace_back(inputs.emplace_back(computed(input)), dtype);
  }
  const Tensor result = executor_.allocate(place_of(tensor), tensor.shape(), tensor.dtype());
  launch.outputs.emplace_back(result, recipe->launch.outputs[0].computed);
  executor_.submit(launch);
  return values_[tensor.id()] = with_identity_of(result, tensor);
}

}  // namespace tl::core
