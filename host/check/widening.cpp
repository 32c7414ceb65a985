#include "widening.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "tl/print.hpp"

namespace tl::host::checks {
namespace {

constexpr unsigned most_nudges = 16;

struct Limits {
  double tolerance;  ///< relative
  double nudge;      ///< relative: one rounding to a half type, or eight to float32
  double smallest;   ///< normal number
};

Limits limits_of(DType dtype) {
  using Float = std::numeric_limits<float>;
  if (dtype == DType::float16) return {5e-3, 0x1p-11, 0x1p-14};
  if (dtype == DType::bfloat16) return {2e-2, 0x1p-8, Float::min()};
  if (dtype == DType::float32 || dtype == DType::complex64) return {1e-4, 0x1p-21, Float::min()};
  return {0, 0, 0};
}

/// One of the results in both dtypes, and the elements on which they have not been reconciled.
class Comparison {
 public:
  /// `least_scale` is the size of the terms from which even a small result may come, and `noise` is
  /// what float32 arithmetic on the inputs may lose.
  Comparison(const Array& narrow, const Array& wide, DType dtype, double least_scale, double noise)
      : narrow_(narrow),
        wide_(wide),
        got_(narrow.numbers()),
        want_(wide.numbers()),
        limits_(limits_of(narrow.dtype)) {
    const bool is_exact = !dtypes::inexact.contains(narrow.dtype);
    const double tolerance = is_exact ? 0 : std::max(limits_.tolerance, limits_of(dtype).tolerance);
    const double scale = std::max(median_size(want_), least_scale);
    for (std::size_t i = 0; i < got_.size(); ++i) {
      const double allowed = tolerance * (std::abs(want_[i]) + scale) + limits_.smallest + noise;
      if (!is_within(i, allowed)) suspects_.push_back({i, allowed});
    }
  }

  void keep_only_overflows() {
    std::erase_if(suspects_, [&](const Suspect& suspect) {
      return std::isfinite(std::abs(got_[suspect.position]));
    });
  }

  bool is_settled() const { return suspects_.empty(); }

  /// `nudged` is the wide result for inputs that differ by a rounding.
  void allow_for(const Array& nudged) {
    if (nudged.shape != wide_.shape) return suspects_.clear();
    const std::vector<Number> moved = nudged.numbers();
    std::erase_if(suspects_, [&](const Suspect& suspect) {
      const std::size_t i = suspect.position;
      return is_within(i, suspect.allowed + 2 * std::abs(moved[i] - want_[i]));
    });
  }

  Disagreement first(DType wide_dtype) const {
    const std::size_t i = suspects_[0].position;
    return {!std::isfinite(std::abs(got_[i])),
            fmt::format("{} is {}, but {} from the same numbers in {}", narrow_.element_name(i),
                        narrow_.element_text(i), wide_.element_text(i), wide_dtype)};
  }

 private:
  struct Suspect {
    std::size_t position;
    double allowed;
  };

  /// Nothing is asked of an element whose wide result is not finite, or does not fit.
  bool is_within(std::size_t i, double allowed) const {
    return !(std::abs(want_[i]) + allowed < largest_finite(narrow_.dtype)) ||
           std::abs(got_[i] - want_[i]) <= allowed;
  }

  const Array& narrow_;
  const Array& wide_;
  std::vector<Number> got_;
  std::vector<Number> want_;
  Limits limits_;
  std::vector<Suspect> suspects_;
};

/// With each number moved up or down by once to twice `nudge` of itself. The seed chooses which.
Arrays widened(Arrays inputs, const OpSchema& schema, DType narrow, DType wide, double nudge,
               unsigned seed) {
  std::mt19937 random(seed);
  for (std::size_t i = 0; Array & input : inputs) {
    const DTypes own = input_of(schema, i++).dtypes;
    if (input.dtype != narrow || (!own.empty() && !own.contains(wide))) continue;
    std::vector<Number> numbers = input.numbers();
    // By unequal amounts, or those of a product's factors could cancel.
    const auto moved = [&](double x) {
      const double amount = nudge * (1 + static_cast<double>(random()) / 0x1p32);
      return x * (random() % 2 == 0 ? 1 + amount : 1 - amount);
    };
    for (Number& z : numbers) z = {moved(z.real()), moved(z.imag())};
    input = Array::of(input.name, wide, input.shape, numbers);
  }
  return inputs;
}

double largest_in(std::span<const Array> arrays) {
  double largest = 0;
  for (const Array& array : arrays) {
    for (const Number z : array.numbers()) largest = std::max(largest, std::abs(z));
  }
  return largest;
}

/// The roundings of a sum in float32 add up as the root of its length, and inputs that are nudged
/// at random would not show that.
double nudge_for(DType dtype, const Arrays& inputs) {
  std::int64_t longest = 1;
  for (const Array& input : inputs) {
    for (const std::int64_t extent : input.shape) longest = std::max(longest, extent);
  }
  return std::max(limits_of(dtype).nudge, limits_of(DType::float32).nudge * std::sqrt(longest));
}

}  // namespace

std::optional<DType> wider_than(DType dtype, const OpSchema& schema) {
  for (const DType wide : {DType::complex128, DType::float64, DType::float32}) {
    const bool is_of_its_kind =
        dtypes::inexact.contains(dtype) &&
        dtypes::complexes.contains(dtype) == dtypes::complexes.contains(wide);
    if (is_of_its_kind && schema.dtypes.contains(wide) && size_of(wide) > size_of(dtype))
      return wide;
  }
  return std::nullopt;
}

std::optional<Disagreement> compare_with_wider(const Registry& registry, const Trial& trial,
                                               const Arrays& inputs, const Results& results,
                                               const Case& tried, DType wide) try {
  const DType narrow = tried.dtype;
  const auto run_wide = [&](double nudge, unsigned seed) {
    return trial.run(registry, widened(inputs, trial.schema, narrow, wide, nudge, seed)).arrays;
  };
  const Arrays& got = results.arrays;
  const Arrays want = run_wide(0, 0);
  const std::size_t outputs = trial.schema.outputs;
  const double noise = limits_of(DType::float32).nudge * std::max(largest_in(inputs), 1.0);
  // A small gradient may be the difference of terms as large as the outputs, as is 1 - tanh(x)^2.
  const double terms = std::min(largest_in(std::span(want).first(outputs)), 1.0);
  std::vector<Comparison> comparisons;
  // The upstream gradient is zero where an output is not finite, so the two would differ in that.
  bool are_finite = true;
  for (std::size_t i = 0; i < std::min(got.size(), want.size()) && (i < outputs || are_finite);
       ++i) {
    if (got[i].shape != want[i].shape) break;  // which may depend on the data
    comparisons.emplace_back(got[i], want[i], narrow, i < outputs ? 0 : terms, noise);
    // Near 0 even a plain sin(x) / x has a gradient with no right digit.
    if (tried.is_tiny()) comparisons.back().keep_only_overflows();
    if (i < outputs) are_finite = are_finite && got[i].is_finite() && want[i].is_finite();
  }
  for (unsigned round = 0;; ++round) {
    const auto open = std::ranges::find_if_not(comparisons, &Comparison::is_settled);
    if (open == comparisons.end()) return std::nullopt;
    if (round == most_nudges) return open->first(wide);
    const Arrays nudged =
        run_wide(nudge_for(narrow, inputs) * (round % 2 == 0 ? 1 : -1), round / 2);
    for (std::size_t i = 0; i < comparisons.size(); ++i) comparisons[i].allow_for(nudged.at(i));
  }
} catch (const Error&) {  // the op need not take these numbers in another dtype, or once nudged
  return std::nullopt;
}

}  // namespace tl::host::checks
