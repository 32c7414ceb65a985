#pragma once

#include <unordered_map>

#include "engine/executor.hpp"
#include "fusion/deferred_loop.hpp"

namespace tl::core {

/// Bounds what one backward pass computes again. It may have to take a forward group in many
/// pieces, each of which would start from that group's inputs. From the third on, values are kept.
class Recomputation {
 public:
  explicit Recomputation(Executor& executor) : executor_(executor) {}

  /// What a loop of the backward group should read for this tensor: itself, or its elements.
  Tensor for_group(const Tensor& tensor, std::uint64_t group);
  /// The tensor's elements, computed one loop at a time if it is a recipe.
  Tensor computed(const Tensor& tensor);
  /// Call this once the pass has gone back to the op that made the tensor.
  void forget(const Tensor& tensor) { values_.erase(tensor.id()); }

 private:
  struct Count {
    std::uint64_t latest_group = 0;
    int groups = 0;
  };

  Executor& executor_;
  std::unordered_map<std::uint64_t, Count> counts_;   // by forward group
  std::unordered_map<std::uint64_t, Tensor> values_;  // by id
};

}  // namespace tl::core
