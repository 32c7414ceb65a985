#pragma once

// The elementwise engine: broadcasting, strides, half types and threads, around a plugin's loop.

#include <boost/container/static_vector.hpp>
#include <span>

#include "op.hpp"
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
  const char* name;     ///< its address tells one op from another
  tl_loop_fn function;  ///< for the CPU, and to check the trace against
  tl_trace_fn trace;    ///< for any other device
  DType dtype;
  void* state = nullptr;
  std::span<const tl_value> attributes{};
  const Op* op = nullptr;  ///< null for the core's own loops
  bool only_copies = false;
};

/// The inputs must broadcast to `shape`, and the outputs must have it. On the CPU they must be
/// contiguous.
void run_loop(Runtime& runtime, const Accelerator* accelerator, const Loop& loop, Dims shape,
              const LoopOperands& inputs, const LoopOperands& outputs);

}  // namespace tl::core
