#include "card.hpp"
#include "ops.hpp"

using namespace tl_cuda;

TL_PLUGIN("cuda", TL_STANDARD_VERSION, Card, Sum, Mean, Prod, Max, Min, SumSquares, Argmax,
          SoftmaxKernel<false>, SoftmaxKernel<true>, MatmulKernel<false>, MatmulKernel<true>,
          DotGeneral, TriangleKernel<true>, TriangleKernel<false>, Gather, Scatter, DynamicSlice,
          DynamicUpdateSlice, Take)
