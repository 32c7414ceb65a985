#pragma once

// All that an embedding program usually needs.

#include "tl/binary_custom_op.hpp"  // IWYU pragma: export
#include "tl/control_flow.hpp"      // IWYU pragma: export
#include "tl/custom_op.hpp"         // IWYU pragma: export
#include "tl/diagnostics.hpp"       // IWYU pragma: export
#include "tl/fuse.hpp"              // IWYU pragma: export
#include "tl/gradients.hpp"         // IWYU pragma: export
#include "tl/ops.hpp"               // IWYU pragma: export
#include "tl/print.hpp"             // IWYU pragma: export
#include "tl/random.hpp"            // IWYU pragma: export
#include "tl/registry.hpp"
#include "tl/shapes_only.hpp"  // IWYU pragma: export
#include "tl/tape.hpp"         // IWYU pragma: export
