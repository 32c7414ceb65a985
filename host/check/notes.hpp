#pragma once

#include <algorithm>
#include <cmath>

#include "cases.hpp"
#include "report.hpp"
#include "widening.hpp"

namespace tl::host::checks {

/// Results that are not finite, where that may be by design. An op gets one note of each kind.
class Notes {
 public:
  void look_at(const Case& tried, const OpSchema& schema, const Arrays& inputs,
               const Arrays& results, Report& report) {
    if (tried.elements == Elements::zeros) {
      const bool is_at_zero = !inputs.empty() && median_size(inputs[0].numbers()) == 0;
      // An infinite output gets an upstream gradient of 0, and that product is NaN too.
      const Arrays outputs(results.begin(), results.begin() + schema.outputs);
      const std::string nan =
          first_where(std::ranges::all_of(outputs, &Array::is_finite) ? results : outputs,
                      [](double size) { return std::isnan(size); });
      if (is_at_zero && !nan.empty() && !std::exchange(has_noted_zero_, true))
        report.note("where " + inputs[0].name + " is exactly 0, " + nan);
      return;
    }
    if (tried.dtype != DType::float32 || wider_than(tried.dtype, schema)) return;
    const std::string odd = first_where(results, [](double size) { return !std::isfinite(size); });
    if (odd.empty() || std::exchange(was_not_finite_, true) || !tried.is_far_out()) return;
    report.note(odd +
                ", though all is finite nearer to 0. If it also took float64, an overflow on the "
                "way would show");
  }

 private:
  static std::string first_where(const Arrays& arrays, bool (*is_odd)(double)) {
    for (const Array& array : arrays) {
      const std::vector<Number> numbers = array.numbers();
      const auto found =
          std::ranges::find_if(numbers, is_odd, [](Number z) { return std::abs(z); });
      const std::size_t at = found - numbers.begin();
      if (found != numbers.end()) return array.element_name(at) + " is " + array.element_text(at);
    }
    return "";
  }

  bool has_noted_zero_ = false;
  bool was_not_finite_ = false;
};

}  // namespace tl::host::checks
