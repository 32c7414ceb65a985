#pragma once

// The number types that formulas run on, and their functions. General kernels may use them too.

#include "tl/math/complex.hpp"  // IWYU pragma: export
#include "tl/math/dual.hpp"     // IWYU pragma: export
#include "tl/math/erf.hpp"      // IWYU pragma: export
#include "tl/math/exp.hpp"      // IWYU pragma: export
#include "tl/math/integer.hpp"  // IWYU pragma: export
#include "tl/math/log.hpp"      // IWYU pragma: export
#include "tl/math/pow.hpp"      // IWYU pragma: export
#include "tl/math/trig.hpp"     // IWYU pragma: export
#include "tl/math/vec.hpp"      // IWYU pragma: export
