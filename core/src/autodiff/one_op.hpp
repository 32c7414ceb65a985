#pragma once

// One op's two passes with no tape between them: the caller hands the second what the first saved.

#include "dispatch/prepared_call.hpp"

namespace tl::core {

/// PreparedCall::forward, which here also saves for an op that is differentiated through its calls.
void forward_one_op(const PreparedCall& prepared, ValueList operands, std::span<Tensor> outputs,
                    Saved* saved);

/// Runs the op again for a caller that kept nothing. For most elementwise ops it only infers.
Saved saved_again(const PreparedCall& prepared, ValueList operands);

/// As PreparedOp::gradients. `gradients` may start out with the caller's buffers.
void backward_one_op(const PreparedCall& prepared, TensorList upstream, ValueList operands,
                     const Saved& saved, const Wanted& asked, TensorList& gradients);

}  // namespace tl::core
