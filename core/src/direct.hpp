#pragma once

#include <span>

#include "op.hpp"
#include "runtime.hpp"

namespace tl::core {

/// The commonest call, with nothing to match, convert or broadcast: an elementwise op of small,
/// contiguous CPU tensors that are alike. Undefined for any other, which is left to `run_forward`.
Tensor run_directly(Runtime& runtime, const Op& op, std::span<const tl_value> operands);

}  // namespace tl::core
