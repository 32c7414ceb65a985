#pragma once

// Moving elements between memory and the types that a formula computes on.

#include <complex>
#include <cstdint>
#include <type_traits>

#include "tl/convert.hpp"
#include "tl/math.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

/// Bools in memory. Compilers vectorise bytes better.
using Byte = std::uint8_t;

/// Integers and bools: one at a time, left for the compiler to vectorise.
template <class T>
struct Lanes {
  using Stored = std::conditional_t<std::is_same_v<T, bool>, Byte, T>;
  using Number = Integer<Stored>;
  static constexpr std::int64_t width = 1;

  static Number load(const void* from, std::int64_t i) {
    return static_cast<const Stored*>(from)[i];
  }
  static bool load_condition(const void* from, std::int64_t i) {
    return static_cast<const Byte*>(from)[i] != 0;
  }
  static void store(void* to, std::int64_t i, Number x) { static_cast<Stored*>(to)[i] = x.value; }
  template <std::same_as<bool> Condition>
  static void store(void* to, std::int64_t i, Condition x) {
    static_cast<Byte*>(to)[i] = x ? 1 : 0;
  }
};

template <class T>
struct Lanes<std::complex<T>> {
  using Number = Complex;
  static constexpr std::int64_t width = 1;

  static Complex load(const void* from, std::int64_t i) {
    return static_cast<const std::complex<T>*>(from)[i];
  }
  static double load_real(const void* from, std::int64_t i) {
    return static_cast<const T*>(from)[i];
  }
  static bool load_condition(const void* from, std::int64_t i) {
    return Lanes<bool>::load_condition(from, i);
  }
  static void store(void* to, std::int64_t i, Complex z) {
    static_cast<std::complex<T>*>(to)[i] = {static_cast<T>(z.re), static_cast<T>(z.im)};
  }
  static void store(void* to, std::int64_t i, double x) {
    static_cast<T*>(to)[i] = static_cast<T>(x);
  }
  static void store(void* to, std::int64_t i, bool x) { Lanes<bool>::store(to, i, x); }
};

template <std::floating_point T>
struct Lanes<T> {
  using Number = FormulaVec<T>;
  using Condition = typename Number::Condition;
  static constexpr std::int64_t width = Number::width;

  static Number load(const void* from, std::int64_t i) {
    return Number::load(static_cast<const T*>(from) + i);
  }
  static Condition load_condition(const void* from, std::int64_t i) {
    Number flags;
    for (auto& raw : flags.raw) {
      const auto ints =
          hn::PromoteTo(Ints(), hn::LoadU(Bytes(), static_cast<const Byte*>(from) + i));
      if constexpr (std::is_same_v<T, float>) {
        raw = hn::ConvertTo(Tag(), ints);
      } else {
        raw = hn::PromoteTo(Tag(), ints);
      }
      i += Number::register_width;
    }
    return flags > 0;
  }
  static void store(void* to, std::int64_t i, Number x) { x.store(static_cast<T*>(to) + i); }
  static void store(void* to, std::int64_t i, Condition x) {
    const auto store_ints = [&](auto ints) {
      hn::StoreU(hn::DemoteTo(Bytes(), ints), Bytes(), static_cast<Byte*>(to) + i);
    };
    for (const auto& raw : x.raw) {
      if constexpr (std::is_same_v<T, float>) {
        store_ints(hn::IfThenElseZero(hn::RebindMask(Ints(), raw), hn::Set(Ints(), 1)));
      } else {
        store_ints(hn::DemoteTo(Ints(), hn::IfThenElseZero(raw, hn::Set(Tag(), 1))));
      }
      i += Number::register_width;
    }
  }

 private:
  using Tag = typename Number::Tag;
  using Bytes = hn::Rebind<Byte, Tag>;
  using Ints = hn::Rebind<std::int32_t, Tag>;
};

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
