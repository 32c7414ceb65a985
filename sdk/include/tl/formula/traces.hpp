#pragma once

// A formula and its derivative as data, from which a device makes its own kernels.

#include <tl/abi.h>

#include <cstddef>
#include <type_traits>
#include <utility>

#include "tl/formula/evaluation.hpp"
#include "tl/math/traced.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

/// The stand-in for elements of T.
template <class T>
using Traced = std::conditional_t<
    std::is_integral_v<T>, TracedInteger,
    std::conditional_t<std::is_floating_point_v<T>, TracedReal<T>, TracedComplex>>;

template <Formula F, class Number, class Indices = InputIndices<F>>
class FormulaTraces;

template <Formula F, class Number, std::size_t... I>
class FormulaTraces<F, Number, std::index_sequence<I...>> {
  using Rules = Evaluation<F, Number>;
  using Result = typename Rules::Result;
  static constexpr bool gives_number = std::is_same_v<Result, Number>;
  static constexpr bool gives_part = !gives_number && RealNumber<Result>;

 public:
  /// False if an overload for one of the CPU's own types is seen to be passed over here: only such
  /// match arguments in braces. The host finds the rest, by trying the trace against the loops.
  template <class Loops, class Cpu = typename Loops::Number>
  static constexpr bool agrees_with =
      Loops::has_own_gradient == Rules::has_own_gradient &&
      std::is_same_v<typename Loops::Result, Cpu> == gives_number &&
      !requires(const F& formula, Cpu x) { formula({(void(I), x)}...); };

  [[gnu::cold]] static tl_status forward(tl_trace* trace) {
    return detail::guard(trace->host, [&] {
      const Tracer tracer(*trace);
      const F formula = configured<F>(trace->state, trace->attributes);
      trace->outputs[0] = stored(formula(argument<I>(*trace)...));
    });
  }

  [[gnu::cold]] static tl_status backward(tl_trace* trace) {
    return detail::guard(trace->host, [&] {
      const Tracer tracer(*trace);
      const F formula = configured<F>(trace->state, trace->attributes);
      (trace_gradient<I>(formula, *trace), ...);
    });
  }

 private:
  template <class N>
  static N loaded(std::int32_t value) {
    return N(Tracer::cast(N::dtype(), Tracer::given(value)));
  }

  template <class Value>
  static std::int32_t stored(Value value) {
    DType dtype = DType::boolean;
    if constexpr (std::is_same_v<Value, Number>) {
      dtype = Tracer::dtype();
    } else if constexpr (gives_part) {
      dtype = Tracer::dtype() == DType::complex64 ? DType::float32 : DType::float64;
    }
    return Tracer::cast(dtype, value.step).value;
  }

  template <std::size_t Input>
  static typename Rules::template Argument<Input> argument(const tl_trace& trace) {
    const std::int32_t value = trace.inputs[Input];
    if constexpr (Rules::is_condition[Input]) {
      return {Tracer::given(value)};
    } else if (value < 0) {  // as in the loops, so that a slope wrongly declared constant shows
      return Number(Tracer::constant(Number::dtype(), not_a_number<double>));
    } else {
      return loaded<Number>(value);
    }
  }

  template <std::size_t Wanted>
  static void trace_gradient([[maybe_unused]] const F& formula, [[maybe_unused]] tl_trace& trace) {
    if constexpr (!Rules::is_condition[Wanted]) {
      if (trace.wanted[Wanted] == 0) return;
      trace.outputs[Wanted] = stored(Rules::template gradient<Wanted>(
          formula, loaded<Result>(trace.inputs[Rules::arity]), argument<I>(trace)...));
    }
  }
};

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
