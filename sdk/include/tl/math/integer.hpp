#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "tl/error.hpp"
#include "tl/math/kinds.hpp"

namespace tl::math {

/// An integer in a formula: it wraps, and never has undefined behaviour. Bools are 0 and 1.
template <class T>
struct Integer {
  static constexpr Kind kind = Kind::integer;
  T value;

  Integer() = default;
  template <std::integral Number>
  Integer(Number number) : value(static_cast<T>(number)) {}

  friend Integer operator+(Integer a, Integer b) { return a.wrapping() + b.wrapping(); }
  friend Integer operator-(Integer a, Integer b) { return a.wrapping() - b.wrapping(); }
  friend Integer operator*(Integer a, Integer b) { return a.wrapping() * b.wrapping(); }
  friend Integer operator-(Integer a) { return 0 - a; }
  /// Truncates.
  friend Integer operator/(Integer a, Integer b) {
    return b.is_minus_one() ? -a : Integer(a.value / b.divisor());
  }
  friend Integer& operator+=(Integer& a, Integer b) { return a = a + b; }
  friend Integer& operator-=(Integer& a, Integer b) { return a = a - b; }
  friend Integer& operator*=(Integer& a, Integer b) { return a = a * b; }
  friend Integer& operator/=(Integer& a, Integer b) { return a = a / b; }
  /// Has the sign of a.
  friend Integer fmod(Integer a, Integer b) { return b.is_minus_one() ? 0 : a.value % b.divisor(); }
  friend auto operator<=>(Integer, Integer) = default;

  friend bool isnan(Integer /*x*/) { return false; }
  friend bool isfinite(Integer /*x*/) { return true; }
  friend Integer abs(Integer x) { return x.value > 0 || std::is_unsigned_v<T> ? x : -x; }
  friend Integer sign(Integer x) { return x.value > 0 ? 1 : x.value == 0 ? 0 : -1; }
  friend Integer conj(Integer x) { return x; }
  friend Integer floor(Integer x) { return x; }
  friend Integer ceil(Integer x) { return x; }
  friend Integer trunc(Integer x) { return x; }
  friend Integer round(Integer x) { return x; }
  friend Integer max(Integer a, Integer b) { return a.value > b.value ? a.value : b.value; }
  friend Integer min(Integer a, Integer b) { return a.value < b.value ? a.value : b.value; }
  friend Integer fma(Integer a, Integer b, Integer c) { return a * b + c; }
  friend Integer select(bool condition, Integer yes, Integer no) {
    return condition ? yes.value : no.value;
  }

  /// A negative power truncates, as a division does.
  friend Integer pow(Integer base, Integer exponent) {
    if (exponent < 0) base = 1 / base;
    Integer result = 1;
    for (auto bits = exponent.wrapping(); bits != 0; bits >>= 1) {
      if ((bits & 1) != 0) result = result * base;
      base = base * base;
    }
    return result;
  }

 private:
  // At least as wide as int, or promotion would make the arithmetic signed again.
  auto wrapping() const {
    return static_cast<std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>>(value);
  }
  bool is_minus_one() const { return std::is_signed_v<T> && value == static_cast<T>(-1); }
  T divisor() const {
    if (value == 0) fail(ErrorKind::value, "integer division by zero");
    return value;
  }
};

}  // namespace tl::math
