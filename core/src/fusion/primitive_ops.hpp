#pragma once

// The standard ops that are not loops, but only name one of the core's primitives, and so can fuse.

#include "../invocation.hpp"

namespace tl::core {

class Backlog;

bool is_cast(const Invocation& call);

/// `cast`, and `sum` or `mean` of a value that is waiting. Undefined for any other call.
Tensor defer_primitive_op(Backlog& backlog, const Invocation& call);

}  // namespace tl::core
