#pragma once

// A formula's value and gradient, on whichever type of number it is given.

#include <tl/abi.h>

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tl/formula/declaration.hpp"
#include "tl/math.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

inline constexpr std::size_t max_formula_inputs = 3;

template <Formula F>
constexpr auto inputs_of() {
  using V = FormulaVec<float>;
  if constexpr (requires { F::inputs; }) {
    static_assert(F::inputs.size() <= max_formula_inputs, "a formula has one to three inputs");
    return F::inputs;
  } else if constexpr (std::is_invocable_v<const F&, V, V, V>) {
    return tl::inputs("a", "b", "c");
  } else if constexpr (std::is_invocable_v<const F&, V, V>) {
    return tl::inputs("a", "b");
  } else {
    return tl::inputs("x");
  }
}

template <Formula F>
constexpr auto attributes_of() {
  if constexpr (requires { F::attributes; }) {
    return F::attributes;
  } else {
    return tl::attributes<>();
  }
}

/// The op's formula, with the attributes of one call.
template <Formula F>
F configured(const void* state, [[maybe_unused]] const tl_value* attributes) {
  F formula = *static_cast<const F*>(state);
  attributes_of<F>().for_each(formula, [&]<class Member>(std::size_t i, Member& member) {
    if constexpr (std::is_floating_point_v<Member>) {
      member = static_cast<Member>(attributes[i].as.real);
    } else {
      member = static_cast<Member>(attributes[i].as.integer);
    }
  });
  return formula;
}

template <Formula F>
using InputIndices = std::make_index_sequence<inputs_of<F>().size()>;

template <Formula F, class Number, class Indices = InputIndices<F>>
class Evaluation;

template <Formula F, class Number, std::size_t... I>
class Evaluation<F, Number, std::index_sequence<I...>> {
 public:
  static constexpr std::size_t arity = sizeof...(I);
  static constexpr std::array<bool, arity> is_condition{inputs_of<F>()[I].is_condition...};

  using Condition = decltype(Number() == Number());
  template <std::size_t Input>
  using Argument = std::conditional_t<is_condition[Input], Condition, Number>;

  static_assert(std::is_invocable_v<const F&, Argument<I>...>,
                "a formula needs auto operator()(auto...) const, for as many inputs as it has, and "
                "with a body that compiles for each of its dtypes");
  using Result = std::invoke_result_t<const F&, Argument<I>...>;

  static constexpr bool has_own_gradient = requires(
      const F& formula, Result g, Argument<I>... arguments) { formula.gradient(g, arguments...); };

  template <std::size_t Wanted>
  static Number gradient(const F& formula, Result g, Argument<I>... arguments) {
    if constexpr (!has_own_gradient) {
      // Conjugating on the way in and out turns g f'(z) into g conj(f'(z)).
      return conj(formula(as_dual<I, Wanted>(arguments, conj(g))...).tangent());
    } else if constexpr (arity == 1) {
      return formula.gradient(g, arguments...);
    } else {
      return std::get<Wanted>(formula.gradient(g, arguments...));
    }
  }

 private:
  template <std::size_t Input, std::size_t Wanted>
  static auto as_dual(Argument<Input> argument, [[maybe_unused]] Number seed) {
    if constexpr (is_condition[Input]) {
      return argument;
    } else if constexpr (Input == Wanted) {
      return Dual<Number>(argument, seed);
    } else {
      return Dual<Number>(argument);
    }
  }
};

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
