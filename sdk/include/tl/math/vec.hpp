#pragma once

// SIMD vectors of float and double, with the operators of plain numbers.

// Without this, Highway drops to SSSE3 unless the compiler may also use AES.
#ifndef HWY_DISABLE_PCLMUL_AES
#define HWY_DISABLE_PCLMUL_AES
#endif
#ifdef __aarch64__
// Nor is AES needed here, but Highway would ask for it in each function, and so stop them inlining.
#include <hwy/detect_targets.h>
#undef HWY_HAVE_RUNTIME_DISPATCH
#define HWY_HAVE_RUNTIME_DISPATCH 0
#endif
#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "tl/math/kinds.hpp"
#include "tl/math/mingw.hpp"

namespace tl::math {
// Named for the instruction set, so that files built with different flags can be linked together.
inline namespace HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr bool has_fma = HWY_NATIVE_FMA != 0;

/// Applies `function` to the first register of each operand, then to the second, and so on.
template <class Result, class Function, class... Operands>
[[gnu::always_inline]] inline Result each_register(Function function, const Operands&... operands) {
  Result result;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < result.raw.size(); ++i) result.raw[i] = function(operands.raw[i]...);
  return result;
}

// Highway's functions are overloaded, and so cannot be passed by name.
#define TL_EACH(Result, function, ...) \
  each_register<Result>([](auto... raw) { return hn::function(raw...); }, __VA_ARGS__)

template <class T, std::size_t Registers = 1>
struct Mask {
  using Tag = hn::ScalableTag<T>;
  std::array<hn::Mask<Tag>, Registers> raw;

  Mask() { raw.fill(hn::MaskFromVec(hn::Zero(Tag()))); }

  template <class Never = void>
  explicit operator bool() const {
    static_assert(!std::is_void_v<Never>, "lanes differ: write select(condition, a, b), not if");
    return false;
  }

  friend Mask operator&&(Mask a, Mask b) { return TL_EACH(Mask, And, a, b); }
  friend Mask operator||(Mask a, Mask b) { return TL_EACH(Mask, Or, a, b); }
  friend Mask operator!(Mask a) { return TL_EACH(Mask, Not, a); }

  bool is_all_false() const {
    auto any = raw[0];
    for (std::size_t i = 1; i < Registers; ++i) any = hn::Or(any, raw[i]);
    return hn::AllFalse(Tag(), any);
  }
};

/// A formula is a long chain of waits. With several registers, the processor always has other work.
template <class T, std::size_t Registers = 1>
struct Vec {
  static constexpr Kind kind = Kind::real;
  using Element = T;
  using Condition = Mask<T, Registers>;
  using Tag = hn::ScalableTag<T>;
  using Raw = hn::Vec<Tag>;
  static constexpr std::int64_t register_width = hn::MaxLanes(Tag());
  static constexpr std::int64_t width = register_width * Registers;

  std::array<Raw, Registers> raw;

  Vec() : Vec(0) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Vec(Number number) {
    raw.fill(hn::Set(Tag(), static_cast<T>(number)));
  }

  static Vec load(const T* from) {
    Vec x;
    for (std::size_t i = 0; i < Registers; ++i)
      x.raw[i] = hn::LoadU(Tag(), from + i * register_width);
    return x;
  }
  void store(T* to) const {
    for (std::size_t i = 0; i < Registers; ++i) hn::StoreU(raw[i], Tag(), to + i * register_width);
  }

  friend Vec operator+(Vec a, Vec b) { return TL_EACH(Vec, Add, a, b); }
  friend Vec operator-(Vec a, Vec b) { return TL_EACH(Vec, Sub, a, b); }
  friend Vec operator*(Vec a, Vec b) { return TL_EACH(Vec, Mul, a, b); }
  friend Vec operator/(Vec a, Vec b) { return TL_EACH(Vec, Div, a, b); }
  friend Vec operator-(Vec a) { return TL_EACH(Vec, Neg, a); }
  Vec& operator+=(Vec b) { return *this = *this + b; }
  Vec& operator-=(Vec b) { return *this = *this - b; }
  Vec& operator*=(Vec b) { return *this = *this * b; }
  Vec& operator/=(Vec b) { return *this = *this / b; }

  friend Condition operator==(Vec a, Vec b) { return TL_EACH(Condition, Eq, a, b); }
  // Highway's Ne is false for NaN on some targets.
  friend Condition operator!=(Vec a, Vec b) { return !(a == b); }
  friend Condition operator<(Vec a, Vec b) { return TL_EACH(Condition, Lt, a, b); }
  friend Condition operator<=(Vec a, Vec b) { return TL_EACH(Condition, Le, a, b); }
  friend Condition operator>(Vec a, Vec b) { return b < a; }
  friend Condition operator>=(Vec a, Vec b) { return b <= a; }

  friend Condition isnan(Vec x) { return TL_EACH(Condition, IsNaN, x); }
  friend Condition isfinite(Vec x) { return abs(x) <= std::numeric_limits<T>::max(); }
  friend Vec abs(Vec x) { return TL_EACH(Vec, Abs, x); }
  friend Vec sqrt(Vec x) { return TL_EACH(Vec, Sqrt, x); }
  friend Vec copysign(Vec magnitude, Vec sign) { return TL_EACH(Vec, CopySign, magnitude, sign); }
  friend Vec sign(Vec x) { return select(abs(x) > 0, copysign(1, x), x); }
  friend Vec conj(Vec x) { return x; }
  // One-lane Highway loses the sign of a zero result.
  friend Vec floor(Vec x) { return keep_sign(TL_EACH(Vec, Floor, x), x); }
  friend Vec ceil(Vec x) { return keep_sign(TL_EACH(Vec, Ceil, x), x); }
  friend Vec trunc(Vec x) { return keep_sign(TL_EACH(Vec, Trunc, x), x); }
  /// Halves go to the even neighbour.
  friend Vec round(Vec x) {
    if constexpr (register_width == 1) return each_lane([](T a) { return std::nearbyint(a); }, x);
    return TL_EACH(Vec, Round, x);
  }

  /// NaN if either is, and +0 is above -0.
  friend Vec max(Vec a, Vec b) {
    return select(a == b, TL_EACH(Vec, And, a, b), select(a > b || isnan(a), a, b));
  }
  friend Vec min(Vec a, Vec b) {
    return select(a == b, TL_EACH(Vec, Or, a, b), select(a < b || isnan(a), a, b));
  }

  /// A quicker max and min for a `limit` that is not NaN. A NaN in `x` passes.
  friend Vec at_least(Vec x, Vec limit) {
    // x86's instruction returns its second operand when either is NaN.
    if constexpr (HWY_ARCH_X86 && register_width > 1) return TL_EACH(Vec, Max, limit, x);
    return select(x < limit, limit, x);
  }
  friend Vec at_most(Vec x, Vec limit) {
    if constexpr (HWY_ARCH_X86 && register_width > 1) return TL_EACH(Vec, Min, limit, x);
    return select(x > limit, limit, x);
  }

  /// a * b + c, rounded once where the processor can, and otherwise twice.
  friend Vec mul_add(Vec a, Vec b, Vec c) { return TL_EACH(Vec, MulAdd, a, b, c); }

  /// a * b + c, always rounded once.
  friend Vec fma(Vec a, Vec b, Vec c) {
    if constexpr (has_fma) return mul_add(a, b, c);
    return each_lane([](T x, T y, T z) { return std::fma(x, y, z); }, a, b, c);
  }

  friend Vec fmod(Vec a, Vec b) {
    return each_lane([](T x, T y) { return std::fmod(x, y); }, a, b);
  }

  /// In every lane. The sum is pairwise, and the maximum may miss a NaN.
  friend Vec sum_of_lanes(Vec x) {
    for (std::size_t i = 1; i < Registers; ++i) x.raw[0] = hn::Add(x.raw[0], x.raw[i]);
    x.raw.fill(hn::SumOfLanes(Tag(), x.raw[0]));
    return x;
  }
  friend Vec max_of_lanes(Vec x) {
    for (std::size_t i = 1; i < Registers; ++i) x.raw[0] = hn::Max(x.raw[0], x.raw[i]);
    x.raw.fill(hn::MaxOfLanes(Tag(), x.raw[0]));
    return x;
  }

  /// Applies a function of plain numbers, at the speed of plain numbers.
  template <class Function, class... Vecs>
  static Vec each_lane(Function function, Vecs... arguments) {
    return load(each_number(function, arguments.lanes()...).data());
  }

  std::array<T, width> lanes() const {
    std::array<T, width> values;
    store(values.data());
    return values;
  }

 private:
  template <class Function, class... Arrays>
  [[gnu::noinline]] static std::array<T, width> each_number(Function function,
                                                            const Arrays&... arguments) {
    std::array<T, width> result;
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = function(arguments[i]...);
    return result;
  }

  static Vec keep_sign(Vec result, Vec x) {
    return register_width == 1 ? copysign(result, x) : result;
  }
};

template <class V>
concept Vector = std::same_as<V, Vec<typename V::Element, std::tuple_size_v<decltype(V::raw)>>>;

/// What formulas run on. Few processors lack FMA, so their build is kept small instead.
template <class T>
using FormulaVec = Vec<T, has_fma ? 4 : 1>;

#ifdef TL_VECTOR_BYTES
static_assert(sizeof(Vec<float>) == TL_VECTOR_BYTES, "Highway chose another instruction set");
#endif

template <class T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();
template <class T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

template <class T, std::size_t Registers>
Vec<T, Registers> select(Mask<T, Registers> condition, std::type_identity_t<Vec<T, Registers>> yes,
                         std::type_identity_t<Vec<T, Registers>> no) {
  return TL_EACH(decltype(yes), IfThenElse, condition, yes, no);
}
#undef TL_EACH

/// `select(condition, rare(), usual)`, which skips `rare` when no lane needs it.
template <Vector V, class Rare>
V select_rarely(typename V::Condition condition, Rare rare, V usual) {
  if (condition.is_all_false()) [[likely]] {
    return usual;
  }
  return select(condition, rare(), usual);
}

template <RealNumber V>
V clamp(V x, double low, double high) {
  return at_most(at_least(x, low), high);
}

/// Horner's rule, with the highest power's coefficient first.
template <RealNumber V, std::size_t Count>
V polynomial(V x, const std::array<typename V::Element, Count>& coefficients) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    V sum = coefficients[0];
    ((sum = mul_add(sum, x, coefficients[I + 1])), ...);
    return sum;
  }(std::make_index_sequence<Count - 1>{});
}

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
