#include "diagonals.hpp"
#include "joins.hpp"
#include "reshapes.hpp"
#include "slices.hpp"
#include "views.hpp"

using namespace shape;

TL_PLUGIN("shape", TL_STANDARD_VERSION, Reshape, Transpose, Squeeze, Unsqueeze, Slice,
          BroadcastInDim, Reverse, Concatenate, Stack, Pad, Tril, Triu, ExtractDiag, EmbedDiag)
