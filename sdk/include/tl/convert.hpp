#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "tl/dtype.hpp"

namespace tl {

template <class T>
concept HalfElement = dtypes::halves.contains(dtype_of<T>);
template <class T>
concept ComplexElement = dtypes::complexes.contains(dtype_of<T>);

namespace detail {

// An inexact value rounded to an odd significand rounds to a narrower type as the original would.

inline float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const bool overshot = std::abs(double{nearest}) > std::abs(value);
  const bool inexact = overshot || std::abs(double{nearest}) < std::abs(value);
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - (overshot ? 1U : 0U)) |
                              (inexact ? 1U : 0U));
}

template <std::integral T>
float round_to_odd(T value) {
  if constexpr (sizeof(T) == 8) {
    constexpr T exact_limit = T{1} << 53;
    constexpr T lost = 0x7ff;
    const bool large = value >= exact_limit || (std::is_signed_v<T> && value <= T{0} - exact_limit);
    if (large && (value & lost) != 0) value = (value & ~lost) | (lost + 1);
  }
  return round_to_odd(static_cast<double>(value));
}

template <std::integral To, std::floating_point From>
To saturate(From value) {
  using Limits = std::numeric_limits<To>;
  // Choices rather than branches, which compilers can vectorise.
  const bool is_high = value >= static_cast<From>(Limits::max());
  const From raised =
      value < static_cast<From>(Limits::min()) ? static_cast<From>(Limits::min()) : value;
  const auto whole = static_cast<To>(is_high || std::isnan(value) ? 0 : raised);
  return is_high ? Limits::max() : whole;
}

}  // namespace detail

/// One element, converted as the `cast` op does: rounding once, saturating from float to integer,
/// wrapping between integers, and keeping the real part.
template <class To, class From>
To convert_element(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (HalfElement<From>) {
    return convert_element<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From{};
  } else if constexpr (ComplexElement<To> && ComplexElement<From>) {
    return To(value);
  } else if constexpr (ComplexElement<From>) {
    return convert_element<To>(value.real());
  } else if constexpr (ComplexElement<To>) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (HalfElement<To> && !std::is_same_v<From, float>) {
    return To(detail::round_to_odd(value));
  } else if constexpr (std::integral<To> && std::floating_point<From>) {
    return detail::saturate<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace tl
