#pragma once

// A float or complex sum on the CPU, whose terms may be handed over a few blocks at a time. Its
// tree is that of `reduce_axes`, and so its bits are those of the `sum` op.

#include <memory>
#include <vector>

#include "tl/description.hpp"
#include "tl/reduction.hpp"

namespace tl::core {

class Summation {
 public:
  /// It takes only the dtype and shape of `terms`, which is not empty.
  Summation(const Tensor& terms, std::vector<bool> reduced);

  const detail::Blocks& blocks() const { return blocks_; }

  /// `terms` starts with those of block `begin`, and its rows are `stride` apart. Threads may add
  /// different blocks at once.
  void add(std::int64_t begin, std::int64_t end, const void* terms, std::int64_t stride) const;
  /// Once every block has been added.
  void finish(const Tensor& target, double divisor) const;

 private:
  InstructionSet instruction_set_;
  DType dtype_;
  Shape shape_;
  std::vector<bool> reduced_;
  detail::Blocks blocks_;
  std::shared_ptr<void> partial_;
};

}  // namespace tl::core
