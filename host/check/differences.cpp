#include "differences.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "cases.hpp"
#include "tl/gradients.hpp"

namespace tl::host::checks {
namespace {

constexpr std::size_t elements_tried = 12;

struct Precision {
  double epsilon;
  double step;
  double tolerance;
};

std::optional<Precision> precision_of(DType input, DType output) {
  const DTypes both = input | output;
  const auto has = [&](DTypes set) { return (both.bits & set.bits) != 0; };
  if (has(dtypes::halves)) return std::nullopt;  // too few digits for differences
  return has(DType::float32 | DType::complex64) ? Precision{0x1p-23, 4e-3, 1e-2}
                                                : Precision{0x1p-52, 1e-5, 1e-5};
}

/// The slopes of the weighted sum of one output, along one real number of one input.
class Prober {
 public:
  Prober(const Registry& registry, const Trial& trial, const Arrays& inputs, const Array& output,
         GradientOf of)
      : function_([&registry, &trial, of](const Tensors& given) {
          return registry.call_all(trial.op, given, trial.attributes)[of.output];
        }),
        input_(of.input),
        x_(inputs[of.input].numbers()),
        parts_(dtypes::complexes.contains(inputs[of.input].dtype) ? 2 : 1),
        output_(output.in(registry)),
        weights_(draw_upstream(output).in(registry)) {
    for (const Array& input : inputs) inputs_.push_back(input.in(registry));
  }

  /// None if the op refuses the moved input, or its output changes shape or is not finite.
  std::optional<Slope> slope(std::size_t position, bool is_imaginary, double step) const try {
    // A step in proportion to a large x could span the waves of a periodic function.
    const Slope slope = finite_difference(function_, inputs_, output_, weights_, input_,
                                          position * parts_ + (is_imaginary ? 1 : 0),
                                          step * std::max(1.0, std::abs(x_[position]) / 16));
    return std::isfinite(slope.central()) ? std::optional(slope) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }

  /// The true slope, if it is surely not the one claimed.
  std::optional<double> refute(double claimed, std::size_t position, bool is_imaginary,
                               Precision precision, bool& confirms) const {
    const auto measure = [&](double factor) {
      return slope(position, is_imaginary, precision.step * factor);
    };
    const auto agrees = [&](const Slope& measured) {
      return std::abs(claimed - measured.central()) <=
             precision.tolerance * std::abs(measured.central()) +
                 precision.epsilon * measured.noise;
    };
    const auto usual = measure(1);
    confirms = confirms || (usual && agrees(*usual));
    if (!usual || agrees(*usual)) return std::nullopt;
    const auto shorter = measure(0.3);
    const auto longer = measure(3);
    if (!shorter || !longer || agrees(*shorter) || agrees(*longer)) return std::nullopt;
    const double doubt = std::abs(usual->left - usual->right) +
                         std::abs(usual->central() - shorter->central()) +
                         std::abs(usual->central() - longer->central());
    const bool is_rough = doubt > 0.05 * (std::abs(usual->central()) + 1);
    if (is_rough || 3 * doubt >= std::abs(claimed - usual->central())) return std::nullopt;
    return usual->central();
  }

 private:
  TensorFunction function_;
  Tensors inputs_;
  std::size_t input_;
  std::vector<Number> x_;
  std::size_t parts_;  // real numbers in each element
  Tensor output_;
  Tensor weights_;
};

}  // namespace

GradientVerdict judge_gradients(const Registry& registry, const Trial& trial, const Arrays& inputs,
                                const Results& results) {
  GradientVerdict verdict;
  for (std::size_t next = trial.schema.outputs; const GradientOf of : results.gradients) {
    const Array& gradient = results.arrays[next++];
    const Array& input = inputs[of.input];
    const Array& output = results.arrays[of.output];
    const auto precision = precision_of(input.dtype, output.dtype);
    if (!precision) continue;
    const bool is_in_domain = output.is_finite();

    const Prober prober(registry, trial, inputs, output, of);
    const std::vector<Number> claimed = gradient.numbers();
    const std::size_t count = std::min(claimed.size(), elements_tried);
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t position = count == 1 ? 0 : i * (claimed.size() - 1) / (count - 1);
      const bool is_imaginary = dtypes::complexes.contains(input.dtype) && i % 2 == 1;
      const double part = is_imaginary ? claimed[position].imag() : claimed[position].real();
      if (!is_in_domain && !std::isfinite(part)) continue;
      if (const auto truth =
              prober.refute(part, position, is_imaginary, *precision, verdict.confirms)) {
        verdict.fault = fmt::format(
            "at {} = {}, {} gradient of a weighted sum of {} is {:.6g}, but finite differences "
            "give {:.6g}",
            input.element_name(position), input.element_text(position),
            is_imaginary ? "the imaginary part of the" : "the", output.name, part, *truth);
        if (*truth == 0) verdict.fault += "; if that is by design, declare it a surrogate";
        return verdict;
      }
    }
  }
  return verdict;
}

}  // namespace tl::host::checks
