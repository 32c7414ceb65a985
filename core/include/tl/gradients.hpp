#pragma once

// Gradients of whole functions, and a check of them.

#include <concepts>
#include <functional>
#include <string>
#include <utility>

#include "tl/tape.hpp"
#include "tl/tensor.hpp"

namespace tl {

using TensorFunction = std::function<Tensor(const Tensors&)>;

namespace detail {

std::pair<Tensor, Tensors> value_and_gradients(const TensorFunction& function,
                                               const Tensors& arguments);

template <class Function>
struct ValueAndGrad {
  mutable Function function;  // it may count its calls, or draw random numbers

  std::pair<Tensor, Tensors> operator()(const Tensors& arguments) const {
    return value_and_gradients(std::ref(function), arguments);
  }

  template <std::derived_from<Tensor> Argument>
  std::pair<Tensor, Tensor> operator()(const Argument& argument) const {
    const auto [value, gradients] =
        value_and_gradients([&](const Tensors& list) { return function(list[0]); }, {argument});
    return {value, gradients[0]};
  }
};

}  // namespace detail

/// From a function of a Tensor or of Tensors that gives one real number, makes one that returns
/// `{value, gradient}`. The gradient has the argument's type.
template <class Function>
auto value_and_grad(Function function) {
  return detail::ValueAndGrad<Function>{std::move(function)};
}

/// A derivative as measured on each side of a point.
struct Slope {
  double left = 0;
  double right = 0;
  double noise = 0;  ///< what a relative error of 1 in the function's results would do to it

  double central() const { return (left + right) / 2; }
};

/// Measures the slope of the sum of `weights` times the function's result, which at `inputs` is
/// `output`. It moves one real number of one input by `step`; a complex element counts as two.
Slope finite_difference(const TensorFunction& function, Tensors inputs, const Tensor& output,
                        const Tensor& weights, std::size_t input, std::size_t part, double step);

struct GradcheckOptions {
  double step = 1e-6;  ///< times an element's magnitude, where that is above 1
  double relative_tolerance = 1e-5;
  double absolute_tolerance = 1e-6;
};

struct [[nodiscard]] GradcheckResult {
  std::string mismatch;  ///< the first, in words; empty if there is none

  explicit operator bool() const { return mismatch.empty(); }
};

namespace detail {
GradcheckResult gradcheck(const TensorFunction& function, const Tensors& inputs,
                          const GradcheckOptions& options);
}

/// Compares the gradient for every element of the inputs with a central difference, under a fixed
/// random upstream gradient. Float and complex inputs, and the output, must be float64 or
/// complex128. Other inputs are held still. It runs `function` twice for each real number.
template <class Function>
GradcheckResult gradcheck(Function function, const Tensors& inputs,
                          const GradcheckOptions& options = {}) {
  return detail::gradcheck(std::ref(function), inputs, options);
}

/// The same for a function of one tensor.
template <class Function, std::derived_from<Tensor> Input>
GradcheckResult gradcheck(Function function, const Input& input,
                          const GradcheckOptions& options = {}) {
  return detail::gradcheck([&](const Tensors& list) { return function(list[0]); }, {input},
                           options);
}

}  // namespace tl
