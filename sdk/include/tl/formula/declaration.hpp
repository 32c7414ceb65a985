#pragma once

// What a formula says about itself.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>

#include "tl/dtype.hpp"

namespace tl {

enum class Gradient : std::uint8_t {
  from_inputs,     ///< a tape keeps the inputs for it
  constant_slope,  ///< a promise that it is the same at every input, so a tape keeps nothing
  unit_slope,      ///< a promise that it is 1, so each input gets the upstream gradient itself
  surrogate,       ///< written by hand, and by design not the true derivative
  none,            ///< asking for it is an error
};

struct OpInfo {
  const char* name;
  const char* summary = "";
  DTypes dtypes = dtypes::floats;
  Gradient gradient = Gradient::from_inputs;
  bool traced = true;  ///< if false, the host never sees the formula, and it runs on the CPU only
  bool rounds_numbers = false;  ///< if true, a plain number beside a half type is rounded to it
};

/// One of a formula's inputs: `"x"`, `tl::condition("mask")` or `tl::optional("lo", 0.0)`.
struct FormulaInput {
  constexpr FormulaInput(const char* input_name = nullptr) : name(input_name) {}

  const char* name;
  bool is_condition = false;
  std::optional<double> default_value;
  double low = 0;
  double high = 0;
};

/// An input that `tl-host check` draws from this range.
constexpr FormulaInput within(FormulaInput input, double low, double high) {
  input.low = low;
  input.high = high;
  return input;
}

/// A bool tensor, which the formula receives as a condition for `select`.
constexpr FormulaInput condition(const char* name) {
  FormulaInput input(name);
  input.is_condition = true;
  return input;
}

constexpr FormulaInput optional(const char* name, double default_value) {
  FormulaInput input(name);
  input.default_value = default_value;
  return input;
}

/// `static constexpr auto inputs = tl::inputs("gate", "value");`
template <class... Inputs>
constexpr std::array<FormulaInput, sizeof...(Inputs)> inputs(Inputs... list) {
  return {FormulaInput(list)...};
}

template <auto... Members>
struct AttributeList {
  std::array<const char*, sizeof...(Members)> names;

  /// Calls `visitor(index, member)` for each attribute of `formula`.
  template <class Formula, class Visitor>
  static void for_each([[maybe_unused]] Formula& formula, [[maybe_unused]] Visitor visitor) {
    [[maybe_unused]] std::size_t index = 0;
    (visitor(index++, formula.*Members), ...);
  }
};

/// `static constexpr auto attributes = tl::attributes<&Elu::alpha>("alpha");`
/// A member is a double, a std::int64_t or a bool, and its initial value is the default.
template <auto... Members, class... Names>
constexpr AttributeList<Members...> attributes(Names... names) {
  static_assert(sizeof...(Members) == sizeof...(Names), "give one name for each member");
  return {{names...}};
}

template <class F>
concept Formula = std::is_same_v<decltype(F::info), const OpInfo>;

namespace detail {

struct HasGradient {
  int gradient;
};
template <class F>
struct GradientProbe : F, HasGradient {};

/// Whether F has a member of that name, whatever its signature: the probe's is then ambiguous.
template <class F>
concept MentionsGradient = !std::is_final_v<F> && !requires { &GradientProbe<F>::gradient; };

}  // namespace detail

}  // namespace tl
