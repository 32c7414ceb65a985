#pragma once

#include <cstdint>
#include <span>

#include "invocation.hpp"

namespace tl::core {

class Backlog;

/// Runs an op, and records it on this thread's open tapes.
TensorList run_forward(Runtime& runtime, const Op& op, std::span<const tl_value> operands,
                       std::span<const tl_named_value> named);

/// The same for an op of one output.
Tensor run_for_one(Runtime& runtime, const Op& op, std::span<const tl_value> operands,
                   std::span<const tl_named_value> named);

/// The gradients of a recorded call, for the inputs marked in `wanted`. A fused call needs a
/// backlog, and any other must have none.
TensorList run_backward(const Invocation& call, const TensorList& upstream,
                        std::span<const std::uint8_t> wanted, Backlog* backlog);

}  // namespace tl::core
