#include "argmax.hpp"
#include "cumsum.hpp"
#include "extremes.hpp"
#include "product.hpp"
#include "sums.hpp"

using namespace reduce;

TL_PLUGIN("reduce", TL_STANDARD_VERSION, Sum, Mean, Prod, Max, Min, SumSquares, Argmax, Cumsum)
