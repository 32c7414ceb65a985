#pragma once

#include "dispatch/recording.hpp"

namespace tl::core {

inline constexpr const char* no_second_derivative =
    "differentiating a gradient is not supported; detach it to use it as a constant";

/// Goes through a tape in reverse, from an upstream gradient for each output, and returns the
/// gradient of each source. An output whose upstream gradient is undefined adds nothing.
Tensors run_backward_pass(const TapeData& tape, std::span<const Tensor> outputs,
                          std::span<const Tensor> upstream, const Tensors& sources);

/// Refuses an output that has no gradient, or an upstream gradient that is defined and not like it.
void check_upstream(const Tensor& output, const Tensor& upstream);

/// A gradient as it is handed out: contiguous, in tl's memory, and with a new id.
Tensor as_own_value(const Tensor& gradient);

/// Ones like `output`, as a view of a single element.
Tensor default_upstream(const Tensor& output);

}  // namespace tl::core
