#include "piecewise.hpp"
#include "smooth.hpp"
#include "softmax.hpp"

using namespace activations;

TL_PLUGIN("activations", TL_STANDARD_VERSION, Relu, LeakyRelu, Elu, Selu, Softplus, Swish, Mish,
          Gelu, GeluErf, HardSigmoid, HardSwish, Sigmoid, Tanh, Softmax, LogSoftmax)
