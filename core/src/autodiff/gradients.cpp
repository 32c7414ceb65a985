#include "tl/gradients.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <optional>
#include <random>

#include "dispatch/recording.hpp"
#include "tensor/element_text.hpp"
#include "tl/control_flow.hpp"

namespace tl {
namespace {

struct Trace {
  Tensors arguments;
  Tensor output;
  Tape tape;
};

/// Each argument becomes a value of its own, even if it is given twice or also captured.
Trace trace(const TensorFunction& function, const Tensors& arguments) {
  Trace traced;
  const Tape::Recording recording(traced.tape, /*records_its_sources=*/true);
  for (const Tensor& given : arguments) {
    traced.arguments.push_back(given.defined() ? identity(given) : given);
  }
  const Tensor output = function(traced.arguments);
  if (!output.defined()) fail(ErrorKind::argument, "the function to differentiate gave no tensor");
  traced.output = detail::as_result(output);  // `identity` would run its fused pass
  return traced;
}

/// The elements of a contiguous float64 or complex128 tensor, as real numbers.
std::span<double> real_parts(const Tensor& x) {
  return {static_cast<double*>(const_cast<void*>(x.bytes())),
          static_cast<std::size_t>(x.numel() * size_of(x.dtype())) / sizeof(double)};
}

void require_double(const Tensor& x, const std::string& what) {
  if (x.dtype() == DType::float64 || x.dtype() == DType::complex128) return;
  fail(ErrorKind::dtype, "[gradcheck] ", what, " is ", x.dtype(),
       ", but differences need float64 or complex128; cast it");
}

/// No weight is near zero, where it would hide a wrong derivative.
Tensor random_upstream(const Tensor& anywhere) {
  const Tensor output = anywhere.readable();
  if (real_parts(output).size() == 1) return ones_like(output);
  Tensor upstream = empty_like(output);
  std::mt19937 random;
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (double& weight : real_parts(upstream)) {
    weight = uniform(random);
    weight += std::copysign(0.5, weight);
  }
  return upstream;
}

/// A contiguous copy on the CPU, in float64 or complex128.
Tensor widened(const Tensor& x) {
  return copy_as(x.readable(),
                 dtypes::complexes.contains(x.dtype()) ? DType::complex128 : DType::float64);
}

/// The difference at the usual step, unless one at some step agrees. Rounding calls for a longer
/// step, and curvature for a shorter one.
std::optional<double> disagreement(double claimed, const std::function<double(double)>& measure,
                                   const GradcheckOptions& options) {
  const auto agrees = [&](double measured) {
    return std::isfinite(measured) &&
           std::abs(claimed - measured) <=
               options.absolute_tolerance + options.relative_tolerance * std::abs(measured);
  };
  const double usual = measure(options.step);
  if (agrees(usual)) return std::nullopt;
  for (const double factor : {1e2, 1e-2, 1e4}) {
    // A step that is lost in rounding would agree with a gradient that is wrongly zero.
    if (const double measured = measure(options.step * factor); measured != 0 && agrees(measured))
      return std::nullopt;
  }
  return usual;
}

std::string describe_part(const Tensor& input, std::size_t part) {
  const auto position = static_cast<std::int64_t>(part);
  if (input.dtype() == DType::float64) return core::index_text(input.shape(), position);
  return core::index_text(input.shape(), position / 2) +
         (part % 2 == 0 ? ", real part" : ", imaginary part");
}

}  // namespace

Slope finite_difference(const TensorFunction& function, Tensors inputs, const Tensor& output,
                        const Tensor& weights, std::size_t input, std::size_t part, double step) {
  const NoGrad unrecorded;
  const Tensor original = inputs.at(input);
  const Tensor x = widened(original);
  const std::array given{widened(output), widened(weights)};
  const auto [y, weight] = std::pair(real_parts(given[0]), real_parts(given[1]));
  if (part >= real_parts(x).size() || weight.size() != y.size()) {
    fail(ErrorKind::shape,
         "[finite_difference] the input has no such part, or the weights are not like the output");
  }
  const double center = real_parts(x)[part];
  Slope slope;
  for (const double side : {-1, 1}) {
    real_parts(x)[part] = center + side * step;
    inputs[input] = copy_as(x, original.dtype()).to(original.device());
    const double distance = real_parts(widened(inputs[input]))[part] - center;  // after rounding
    const Tensor result = widened(function(inputs));
    if (result.shape() != output.shape() || result.dtype() != given[0].dtype()) {
      fail(ErrorKind::shape, "[gradcheck] the output's shape or dtype changed with input ", input);
    }
    double largest = 1;  // even an output that did not change may have been about to
    const auto moved = real_parts(result);
    for (std::size_t i = 0; i < y.size(); ++i) {
      largest = weight[i] != 0 ? std::max(largest, std::abs(y[i])) : largest;
      if (weight[i] == 0 || moved[i] == y[i]) continue;  // so a masked -inf is no change
      (side < 0 ? slope.left : slope.right) += weight[i] * (moved[i] - y[i]) / distance;
      slope.noise += 2 * std::abs(y[i] / distance);
    }
    slope.noise += 2 * largest / std::abs(distance);
  }
  return slope;
}

std::pair<Tensor, Tensors> detail::value_and_gradients(const TensorFunction& function,
                                                       const Tensors& arguments) {
  const Trace traced = trace(function, arguments);
  const Tensor& value = traced.output;
  if (value.numel() != 1 || !dtypes::floats.contains(value.dtype())) {
    fail(value.numel() != 1 ? ErrorKind::shape : ErrorKind::dtype,
         "[value_and_grad] the function must give one real float, but gave ", value.dtype(), " ",
         value.shape(), "; reduce it, or use with_tape");
  }
  return {value, traced.tape.gradient(value, traced.arguments)};
}

GradcheckResult detail::gradcheck(const TensorFunction& function, const Tensors& inputs,
                                  const GradcheckOptions& options) {
  if (!(options.step > 0)) fail(ErrorKind::argument, "[gradcheck] the step must be positive");
  if (std::none_of(inputs.begin(), inputs.end(), core::can_have_gradient)) {
    fail(ErrorKind::gradient, "[gradcheck] no input is float or complex");
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (core::can_have_gradient(inputs[i])) require_double(inputs[i], fmt::format("input {}", i));
  }
  const NoGrad hidden_from_open_tapes;
  const Trace traced = trace(function, inputs);
  require_double(traced.output, "the output");
  const Tensor upstream = random_upstream(traced.output);

  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!core::can_have_gradient(inputs[i])) continue;
    const Tensor gradient =
        traced.tape
            .gradient(traced.output, {traced.arguments[i]}, upstream.to(traced.output.device()))[0]
            .readable();
    const Tensor x = widened(inputs[i]);
    for (std::size_t part = 0; const double claimed : real_parts(gradient)) {
      const auto measure = [&](double step) {
        const double scale = std::max(1.0, std::abs(real_parts(x)[part]));
        return finite_difference(function, inputs, traced.output, upstream, i, part, step * scale)
            .central();
      };
      if (const auto measured = disagreement(claimed, measure, options)) {
        return {
            fmt::format("input {} at {}: the gradient{} is {}, but differences give {}", i,
                        describe_part(inputs[i], part),
                        real_parts(upstream).size() == 1 ? "" : " of a random sum of the outputs",
                        claimed, *measured)};
      }
      ++part;
    }
  }
  return {};
}

}  // namespace tl
