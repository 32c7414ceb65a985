#pragma once

// The forward and backward loops of a formula, for one element type.

#include <tl/abi.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "tl/formula/evaluation.hpp"
#include "tl/formula/lanes.hpp"
#include "tl/op_schema.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

/// Computes `count` elements, a whole number of vectors.
using LoopBody = void (*)(const tl_loop& loop, const void* const* inputs, void* output,
                          std::int64_t count);

using Padded = std::array<std::byte, sizeof(FormulaVec<float>)>;

/// Fills it with `bytes` of `from`, and zeros.
inline void load_part(Padded& padded, const std::byte* from, std::int64_t bytes) {
#if HWY_TARGET <= HWY_AVX3 && HWY_ARCH_X86
  // A register that was written in pieces cannot be read until they have reached the cache.
  for (std::int64_t at = 0; at < std::ssize(padded); at += 64) {
    const auto wanted = _bzhi_u64(~0ULL, bytes - at);
    _mm512_store_si512(&padded[at], at < bytes ? _mm512_maskz_loadu_epi8(wanted, from + at)
                                               : _mm512_setzero_si512());
  }
#else
  padded.fill({});
  std::memcpy(padded.data(), from, bytes);
#endif
}

/// Copies its first `bytes` to `to`.
inline void store_part(const Padded& padded, std::byte* to, std::int64_t bytes) {
#if HWY_TARGET <= HWY_AVX3 && HWY_ARCH_X86
  for (std::int64_t at = 0; at < bytes; at += 64)
    _mm512_mask_storeu_epi8(to + at, _bzhi_u64(~0ULL, bytes - at), _mm512_load_si512(&padded[at]));
#else
  std::memcpy(to, padded.data(), bytes);
#endif
}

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

    alignas(Vec<float>) std::array<Padded, max_formula_inputs + 2> padded;
    std::array<const void*, max_formula_inputs + 1> inputs{};
    for (std::size_t i = 0; i + 1 < sizes.size(); ++i) {
      inputs[i] = padded[i].data();
      const auto* input = static_cast<const std::byte*>(loop.inputs[i]);
      if (input != nullptr) load_part(padded[i], input + whole * sizes[i], tail * sizes[i]);
    }
    body(loop, inputs.data(), padded.back().data(), width);
    store_part(padded.back(), static_cast<std::byte*>(output) + whole * sizes.back(),
               tail * sizes.back());
  });
}

template <Formula F, class T, class Indices = InputIndices<F>>
class FormulaLoops;

template <Formula F, class T, std::size_t... I>
class FormulaLoops<F, T, std::index_sequence<I...>> {
  using IO = Lanes<T>;
  using Rules = Evaluation<F, typename IO::Number>;
  template <std::size_t Input>
  using Argument = typename Rules::template Argument<Input>;
  static constexpr std::size_t arity = Rules::arity;
  static constexpr auto is_condition = Rules::is_condition;

 public:
  using Number = typename IO::Number;
  using Result = typename Rules::Result;

  static constexpr DType output = [] {
    if constexpr (std::is_same_v<Result, Number>) {
      return dtype_of<T>;
    } else if constexpr (std::is_same_v<Result, double> && ComplexElement<T>) {
      return sizeof(T) == sizeof(Complex) ? DType::float64 : DType::float32;
    } else {
      static_assert(std::is_same_v<Result, typename Rules::Condition>,
                    "a formula returns a number of its inputs' type, or a condition");
      return DType::boolean;
    }
  }();

  static constexpr bool has_own_gradient = Rules::has_own_gradient;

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
    const F formula = configured<F>(loop.state, loop.attributes);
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
      const F formula = configured<F>(loop.state, loop.attributes);
      const std::array from{inputs[I]..., inputs[arity]};
      for (std::int64_t i = 0; i < count; i += IO::width) {
        IO::store(out, i,
                  Rules::template gradient<Wanted>(formula, upstream(from[arity], i),
                                                   load<I, kept>(from[I], i)...));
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
};

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
