#pragma once

// The checks that a FiniteCheck turns on.

#include "dispatch/call.hpp"

namespace tl::core {

inline bool checks_finite() { return this_thread.finite_checks > 0 && !this_thread.in_kernel; }

void check_outputs_finite(const Call& call);
void check_gradient_finite(const Call& call, std::size_t input, const Tensor& gradient,
                           const TensorList& upstream);
void check_narrowing_finite(const Tensor& result, const Tensor& sum);
void check_accumulation_finite(const Call& call, std::size_t input, const Tensor& sum,
                               const Tensor& earlier, const Tensor& added);

}  // namespace tl::core
