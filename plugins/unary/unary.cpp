#include "arithmetic.hpp"
#include "conversions.hpp"
#include "predicates.hpp"
#include "transcendental.hpp"

using namespace unary;

TL_PLUGIN("unary", TL_STANDARD_VERSION, Neg, Abs, Sign, Reciprocal, Sqrt, Exp, Expm1, Log, Log1p,
          Sin, Cos, Erf, Ceil, Floor, Round, Conj, Real, Imag, LogicalNot, IsNan, IsFinite, Detach,
          Cast, Convert)
