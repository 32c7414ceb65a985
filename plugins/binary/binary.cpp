#include "arithmetic.hpp"
#include "predicates.hpp"
#include "selection.hpp"

using namespace binary;

TL_PLUGIN("binary", TL_STANDARD_VERSION, Add, Sub, Mul, Div, Rem, Pow, Maximum, Minimum, Equal,
          NotEqual, Less, LessEqual, Greater, GreaterEqual, LogicalAnd, LogicalOr, Where, Clip, Fma)
