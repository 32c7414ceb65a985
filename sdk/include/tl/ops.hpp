#pragma once

// The standard ops as typed functions. They work in a plugin as in an embedding program.

#include "tl/ops/activations.hpp"  // IWYU pragma: export
#include "tl/ops/binary.hpp"       // IWYU pragma: export
#include "tl/ops/indexing.hpp"     // IWYU pragma: export
#include "tl/ops/linalg.hpp"       // IWYU pragma: export
#include "tl/ops/operators.hpp"    // IWYU pragma: export
#include "tl/ops/reduce.hpp"       // IWYU pragma: export
#include "tl/ops/shape.hpp"        // IWYU pragma: export
#include "tl/ops/unary.hpp"        // IWYU pragma: export
