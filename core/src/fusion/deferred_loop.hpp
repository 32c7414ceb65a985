#pragma once

#include "engine/loop.hpp"

namespace tl::core {

/// A launch that can be run later, and any number of times. It is the producer of its outputs. Once
/// they have elements, a tape may still keep it as a recipe, in place of those elements.
struct DeferredLoop final : Pending {
  DeferredLoop(const Loop& loop, std::uint64_t its_group) : launch(loop), group(its_group) {
    if (loop.attributes != nullptr) attributes = loop.attributes->shared_from_this();
  }

  /// Runs its group.
  void force() const override;
  /// A sum's producer has no loop, and so is no use as a recipe.
  bool is_sum() const { return launch.outputs.empty(); }

  Launch launch;      ///< it stores none of its outputs, until its group says where
  TensorList inputs;  ///< those that `launch` borrows, which may be pending or recipes
  std::shared_ptr<const AttributeValues> attributes;
  std::uint64_t group;                ///< the serial number of the one that it was added to
  bool reads_wrapped_memory = false;  ///< itself, or through a recipe
};

/// The producer of a tensor that is in this state, and otherwise null.
inline const DeferredLoop* producer_if(State state, const Tensor& tensor) {
  if (!tensor.defined() || block(tensor).state != state) return nullptr;
  return static_cast<const DeferredLoop*>(producer_of(tensor));
}

/// The serial number of the group that a tensor waits for, or 0.
inline std::uint64_t awaited_group(const Tensor& tensor) {
  const DeferredLoop* producer = producer_if(State::pending, tensor);
  return producer != nullptr ? producer->group : 0;
}

}  // namespace tl::core
