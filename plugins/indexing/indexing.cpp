#include "dynamic_slices.hpp"
#include "gather.hpp"
#include "scatter.hpp"

using namespace indexing;

TL_PLUGIN("indexing", TL_STANDARD_VERSION, Gather, Scatter, DynamicSlice, DynamicUpdateSlice, Take)
