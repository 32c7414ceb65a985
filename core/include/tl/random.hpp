#pragma once

#include <cstdint>
#include <memory>

#include "tl/registry.hpp"

namespace tl {

/// A seeded stream of random tensors, for one thread at a time. It is not for cryptography.
class Random {
 public:
  Random(const Registry& registry, std::uint64_t seed);
  Random(Random&&) noexcept;
  Random& operator=(Random&&) noexcept;
  ~Random();

  /// From `low` up to but not including `high`. A complex element's parts are drawn separately.
  Tensor uniform(Dims shape, double low = 0, double high = 1, DType dtype = DType::float32);
  /// A complex element's parts are drawn separately, each with this mean and deviation.
  Tensor normal(Dims shape, double mean = 0, double deviation = 1, DType dtype = DType::float32);
  /// int64, from `low` up to but not including `high`.
  Tensor integers(Dims shape, std::int64_t low, std::int64_t high);
  /// int64: 0 to `count - 1`, shuffled.
  Tensor permutation(std::int64_t count);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tl
