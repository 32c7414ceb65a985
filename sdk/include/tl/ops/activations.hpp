#pragma once

#include "tl/call.hpp"
#include "tl/ops/axes.hpp"

namespace tl {

inline Tensor relu(const Tensor& x) { return call("activations.relu", {x}); }
inline Tensor softplus(const Tensor& x) { return call("activations.softplus", {x}); }
inline Tensor swish(const Tensor& x) { return call("activations.swish", {x}); }
inline Tensor mish(const Tensor& x) { return call("activations.mish", {x}); }
inline Tensor gelu(const Tensor& x) { return call("activations.gelu", {x}); }
inline Tensor gelu_erf(const Tensor& x) { return call("activations.gelu_erf", {x}); }
inline Tensor hard_swish(const Tensor& x) { return call("activations.hard_swish", {x}); }
inline Tensor sigmoid(const Tensor& x) { return call("activations.sigmoid", {x}); }
inline Tensor tanh(const Tensor& x) { return call("activations.tanh", {x}); }
inline Tensor leaky_relu(const Tensor& x, double alpha = 0.01) {
  return call("activations.leaky_relu", {x}, {{"alpha", alpha}});
}
inline Tensor elu(const Tensor& x, double alpha = 1) {
  return call("activations.elu", {x}, {{"alpha", alpha}});
}
inline Tensor selu(const Tensor& x, double alpha = 1.6732632423543772,
                   double gamma = 1.0507009873554805) {
  return call("activations.selu", {x}, {{"alpha", alpha}, {"gamma", gamma}});
}
inline Tensor hard_sigmoid(const Tensor& x, double alpha = 1.0 / 6, double beta = 0.5) {
  return call("activations.hard_sigmoid", {x}, {{"alpha", alpha}, {"beta", beta}});
}
inline Tensor softmax(const Tensor& x, Axis axis = -1) {
  return call("activations.softmax", {x}, {{"axis", axis.number}});
}
inline Tensor log_softmax(const Tensor& x, Axis axis = -1) {
  return call("activations.log_softmax", {x}, {{"axis", axis.number}});
}

}  // namespace tl
