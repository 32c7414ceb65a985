#include "products.hpp"

using namespace linalg;

TL_PLUGIN("linalg", TL_STANDARD_VERSION, Matmul, Bmm, DotGeneral)
