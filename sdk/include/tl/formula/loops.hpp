#pragma once

// The forward and backward loops of a formula, for one element type.

#include <tl/abi.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <tuple>
#include <utility>

#include "tl/formula/declaration.hpp"
#include "tl/formula/lanes.hpp"
#include "tl/op_schema.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

inline constexpr std::size_t max_formula_inputs = 3;

template <Formula F>
constexpr auto inputs_of() {
  using V = Vec<float>;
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

/// Computes `count` elements, a whole number of vectors.
using LoopBody = void (*)(const tl_loop& loop, const void* const* inputs, void* output,
                          std::int64_t count);

/// Runs a body over a loop. The tail is padded and takes the same code, so that an element's bits
/// do not depend on its position. `sizes` has the bytes of each input's element, then the output's.
[[gnu::noinline]] inline tl_status run_padded(LoopBody body, const tl_loop& loop, void* output,
                                              std::int64_t width,
                                              std::span<const std::int64_t> sizes) {
  return detail::guard(loop.host, [&] {
    const std::int64_t tail = loop.count & (width - 1);
    const std::int64_t whole = loop.count - tail;
    if (whole != 0) body(loop, loop.inputs, output, whole);
    if (tail == 0) return;

    using Padded = std::array<std::byte, sizeof(Vec<float>)>;
    alignas(Vec<float>) std::array<Padded, max_formula_inputs + 2> padded{};
    std::array<const void*, max_formula_inputs + 1> inputs{};
    for (std::size_t i = 0; i + 1 < sizes.size(); ++i) {
      inputs[i] = padded[i].data();
      if (const auto* input = static_cast<const std::byte*>(loop.inputs[i])) {
        std::memcpy(padded[i].data(), input + whole * sizes[i], tail * sizes[i]);
      }
    }
    body(loop, inputs.data(), padded.back().data(), width);
    std::memcpy(static_cast<std::byte*>(output) + whole * sizes.back(), padded.back().data(),
                tail * sizes.back());
  });
}

template <Formula F, class T, class Indices = std::make_index_sequence<inputs_of<F>().size()>>
class FormulaLoops;

template <Formula F, class T, std::size_t... I>
class FormulaLoops<F, T, std::index_sequence<I...>> {
  using IO = Lanes<T>;
  using Number = typename IO::Number;
  static constexpr std::size_t arity = sizeof...(I);
  static constexpr std::array<bool, arity> is_condition{inputs_of<F>()[I].is_condition...};

  template <std::size_t Input>
  using Argument =
      std::conditional_t<is_condition[Input], decltype(IO::load_condition(nullptr, 0)), Number>;
  static_assert(std::is_invocable_v<const F&, Argument<I>...>,
                "a formula needs, for its inputs: auto operator()(auto a, auto b) const");
  using Result = std::invoke_result_t<const F&, Argument<I>...>;

 public:
  static constexpr DType output = [] {
    if constexpr (std::is_same_v<Result, Number>) {
      return dtype_of<T>;
    } else if constexpr (std::is_same_v<Result, double> && ComplexElement<T>) {
      return sizeof(T) == sizeof(Complex) ? DType::float64 : DType::float32;
    } else {
      static_assert(std::is_same_v<Result, decltype(Number() == Number())>,
                    "a formula returns a number of its inputs' type, or a condition");
      return DType::boolean;
    }
  }();

  static constexpr bool has_own_gradient = requires(
      const F& formula, Result g, Argument<I>... arguments) { formula.gradient(g, arguments...); };

  static tl_status forward(const tl_loop* loop) {
    static constexpr std::array sizes{input_size(I)..., size_of(output)};
    return run_padded(forward_body, *loop, loop->outputs[0], IO::width, sizes);
  }

  static tl_status backward(const tl_loop* loop) {
    static constexpr std::array sizes{input_size(I)..., size_of(output), size_of(dtype_of<T>)};
    static constexpr std::array<LoopBody, arity> bodies{backward_body<I>...};
    tl_status status = TL_OK;
    for (std::size_t i = 0; i < arity && status == TL_OK; ++i) {
      void* gradient = loop->outputs[i];
      if (gradient != nullptr) status = run_padded(bodies[i], *loop, gradient, IO::width, sizes);
    }
    return status;
  }

 private:
  static constexpr std::int64_t input_size(std::size_t input) {
    return is_condition[input] ? 1 : size_of(dtype_of<T>);
  }

  static F configured(const tl_loop& loop) {
    F formula = *static_cast<const F*>(loop.state);
    attributes_of<F>().for_each(formula, [&]<class Member>(std::size_t i, Member& member) {
      if constexpr (std::is_floating_point_v<Member>) {
        member = static_cast<Member>(loop.attributes[i].as.real);
      } else {
        member = static_cast<Member>(loop.attributes[i].as.integer);
      }
    });
    return formula;
  }

  template <std::size_t Input, bool Available = true>
  static Argument<Input> load(const void* from, std::int64_t i) {
    if constexpr (is_condition[Input]) {
      return IO::load_condition(from, i);
    } else if constexpr (Available) {
      return IO::load(from, i);
    } else {
      return not_a_number<double>;  // so that a slope wrongly declared constant shows
    }
  }

  [[gnu::flatten]] static void forward_body(const tl_loop& loop, const void* const* inputs,
                                            void* out, std::int64_t count) {
    const F formula = configured(loop);
    const std::array from{inputs[I]...};
    for (std::int64_t i = 0; i < count; i += IO::width) {
      IO::store(out, i, formula(load<I>(from[I], i)...));
    }
  }

  template <std::size_t Wanted>
  [[gnu::flatten]] static void backward_body([[maybe_unused]] const tl_loop& loop,
                                             [[maybe_unused]] const void* const* inputs,
                                             [[maybe_unused]] void* out,
                                             [[maybe_unused]] std::int64_t count) {
    if constexpr (!is_condition[Wanted]) {
      constexpr bool kept = F::info.gradient != Gradient::constant_slope;
      const F formula = configured(loop);
      const std::array from{inputs[I]..., inputs[arity]};
      for (std::int64_t i = 0; i < count; i += IO::width) {
        IO::store(
            out, i,
            gradient<Wanted>(formula, upstream(from[arity], i), load<I, kept>(from[I], i)...));
      }
    }
  }

  static Result upstream(const void* from, std::int64_t i) {
    if constexpr (std::is_same_v<Result, Number>) {
      return IO::load(from, i);
    } else {
      return IO::load_real(from, i);
    }
  }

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
