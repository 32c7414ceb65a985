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

template <class T>
struct Mask {
  hn::Mask<hn::ScalableTag<T>> raw = hn::MaskFromVec(hn::Zero(hn::ScalableTag<T>()));

  template <class Never = void>
  explicit operator bool() const {
    static_assert(!std::is_void_v<Never>, "lanes differ: write select(condition, a, b), not if");
    return false;
  }

  friend Mask operator&&(Mask a, Mask b) { return {hn::And(a.raw, b.raw)}; }
  friend Mask operator||(Mask a, Mask b) { return {hn::Or(a.raw, b.raw)}; }
  friend Mask operator!(Mask a) { return {hn::Not(a.raw)}; }
};

template <class T>
struct Vec {
  static constexpr Kind kind = Kind::real;
  using Element = T;
  using Tag = hn::ScalableTag<T>;
  using Raw = hn::Vec<Tag>;
  static constexpr std::int64_t width = hn::MaxLanes(Tag());

  Raw raw;

  Vec() : raw(hn::Zero(Tag())) {}  // on NEON, even `Raw{}` is not zero
  explicit Vec(Raw lanes) : raw(lanes) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Vec(Number number) : raw(hn::Set(Tag(), static_cast<T>(number))) {}

  static Vec load(const T* from) { return Vec(hn::LoadU(Tag(), from)); }
  void store(T* to) const { hn::StoreU(raw, Tag(), to); }

  friend Vec operator+(Vec a, Vec b) { return Vec(hn::Add(a.raw, b.raw)); }
  friend Vec operator-(Vec a, Vec b) { return Vec(hn::Sub(a.raw, b.raw)); }
  friend Vec operator*(Vec a, Vec b) { return Vec(hn::Mul(a.raw, b.raw)); }
  friend Vec operator/(Vec a, Vec b) { return Vec(hn::Div(a.raw, b.raw)); }
  friend Vec operator-(Vec a) { return Vec(hn::Neg(a.raw)); }
  Vec& operator+=(Vec b) { return *this = *this + b; }
  Vec& operator-=(Vec b) { return *this = *this - b; }
  Vec& operator*=(Vec b) { return *this = *this * b; }
  Vec& operator/=(Vec b) { return *this = *this / b; }

  friend Mask<T> operator==(Vec a, Vec b) { return {hn::Eq(a.raw, b.raw)}; }
  // Highway's Ne is false for NaN on some targets.
  friend Mask<T> operator!=(Vec a, Vec b) { return !(a == b); }
  friend Mask<T> operator<(Vec a, Vec b) { return {hn::Lt(a.raw, b.raw)}; }
  friend Mask<T> operator<=(Vec a, Vec b) { return {hn::Le(a.raw, b.raw)}; }
  friend Mask<T> operator>(Vec a, Vec b) { return b < a; }
  friend Mask<T> operator>=(Vec a, Vec b) { return b <= a; }

  friend Mask<T> isnan(Vec x) { return {hn::IsNaN(x.raw)}; }
  friend Mask<T> isfinite(Vec x) { return abs(x) <= std::numeric_limits<T>::max(); }
  friend Vec abs(Vec x) { return Vec(hn::Abs(x.raw)); }
  friend Vec sqrt(Vec x) { return Vec(hn::Sqrt(x.raw)); }
  friend Vec copysign(Vec magnitude, Vec sign) {
    return Vec(hn::CopySign(magnitude.raw, sign.raw));
  }
  friend Vec sign(Vec x) { return select(abs(x) > 0, copysign(1, x), x); }
  friend Vec conj(Vec x) { return x; }
  // One-lane Highway loses the sign of a zero result.
  friend Vec floor(Vec x) { return keep_sign(hn::Floor(x.raw), x); }
  friend Vec ceil(Vec x) { return keep_sign(hn::Ceil(x.raw), x); }
  friend Vec trunc(Vec x) { return keep_sign(hn::Trunc(x.raw), x); }
  /// Halves go to the even neighbour.
  friend Vec round(Vec x) {
    if constexpr (width == 1) return each_lane([](T lane) { return std::nearbyint(lane); }, x);
    return Vec(hn::Round(x.raw));
  }

  /// NaN if either is, and +0 is above -0.
  friend Vec max(Vec a, Vec b) {
    return select(a == b, Vec(hn::And(a.raw, b.raw)), select(a > b || isnan(a), a, b));
  }
  friend Vec min(Vec a, Vec b) {
    return select(a == b, Vec(hn::Or(a.raw, b.raw)), select(a < b || isnan(a), a, b));
  }

  /// A quicker max and min for a `limit` that is not NaN. A NaN in `x` passes.
  friend Vec at_least(Vec x, Vec limit) {
    // x86's instruction returns its second operand when either is NaN.
    if constexpr (HWY_ARCH_X86 && width > 1) return Vec(hn::Max(limit.raw, x.raw));
    return select(x < limit, limit, x);
  }
  friend Vec at_most(Vec x, Vec limit) {
    if constexpr (HWY_ARCH_X86 && width > 1) return Vec(hn::Min(limit.raw, x.raw));
    return select(x > limit, limit, x);
  }

  /// a * b + c, rounded once where the processor can, and otherwise twice.
  friend Vec mul_add(Vec a, Vec b, Vec c) { return Vec(hn::MulAdd(a.raw, b.raw, c.raw)); }

  /// a * b + c, always rounded once.
  friend Vec fma(Vec a, Vec b, Vec c) {
    if constexpr (has_fma) return mul_add(a, b, c);
    return each_lane([](T x, T y, T z) { return std::fma(x, y, z); }, a, b, c);
  }

  friend Vec fmod(Vec a, Vec b) {
    return each_lane([](T x, T y) { return std::fmod(x, y); }, a, b);
  }

  /// Applies a function of plain numbers, at the speed of plain numbers.
  template <class Function, class... Vecs>
  [[gnu::noinline]] static Vec each_lane(Function function, Vecs... arguments) {
    std::array<T, width> result;
    [&](const auto&... lanes) {
      for (std::size_t i = 0; i < result.size(); ++i) result[i] = function(lanes[i]...);
    }(arguments.lanes()...);
    return load(result.data());
  }

  std::array<T, width> lanes() const {
    std::array<T, width> values;
    store(values.data());
    return values;
  }

 private:
  static Vec keep_sign(Raw result, Vec x) {
    return width == 1 ? copysign(Vec(result), x) : Vec(result);
  }
};

#ifdef TL_VECTOR_BYTES
static_assert(sizeof(Vec<float>) == TL_VECTOR_BYTES, "Highway chose another instruction set");
#endif

template <class T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();
template <class T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

template <class T>
Vec<T> select(Mask<T> condition, std::type_identity_t<Vec<T>> yes,
              std::type_identity_t<Vec<T>> no) {
  return Vec<T>(hn::IfThenElse(condition.raw, yes.raw, no.raw));
}

/// `select(condition, rare(), usual)`, which skips `rare` when no lane needs it.
template <class T, class Rare>
Vec<T> select_rarely(Mask<T> condition, Rare rare, Vec<T> usual) {
  if (hn::AllFalse(typename Vec<T>::Tag(), condition.raw)) [[likely]] {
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
