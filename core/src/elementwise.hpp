#pragma once

// The elementwise engine: broadcasting, strides, half types and threads, around a plugin's loop.

#include <boost/container/static_vector.hpp>

#include "storage.hpp"

namespace tl::core {

struct LoopOperand {
  const Tensor* tensor;  ///< null to hand the loop a null pointer
  DType dtype;           ///< as the loop reads or writes it
};

/// A backward loop also reads the upstream gradient.
inline constexpr std::size_t max_loop_operands = TL_MAX_LOOP_INPUTS + 1;
using LoopOperands = boost::container::static_vector<LoopOperand, max_loop_operands>;

struct Loop {
  tl_loop_fn function;
  void* state = nullptr;
  const tl_value* attributes = nullptr;
};

/// The inputs must broadcast to `shape`, and the outputs must have it and be contiguous.
void run_loop(Runtime& runtime, const Loop& loop, Dims shape, const LoopOperands& inputs,
              const LoopOperands& outputs);

}  // namespace tl::core
