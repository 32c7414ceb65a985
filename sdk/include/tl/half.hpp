#pragma once

#include <bit>
#include <cstdint>

namespace tl {

namespace detail {

/// A choice that compilers vectorise even when one side is the result of float arithmetic.
constexpr std::uint32_t pick(bool condition, std::uint32_t yes, std::uint32_t no) {
  const std::uint32_t mask = 0U - static_cast<std::uint32_t>(condition);
  return (yes & mask) | (no & ~mask);
}

}  // namespace detail

/// IEEE 754 binary16, for storage: arithmetic is done in float.
struct Float16 {
  std::uint16_t bits;

  Float16() = default;

  constexpr explicit Float16(float value) : bits(0) {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = all & 0x7fffffffU;
    // A float near 0.5 has the spacing of binary16's subnormals, so the addition rounds for us.
    const auto subnormal = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) -
                           std::bit_cast<std::uint32_t>(0.5F);
    const std::uint32_t normal = (magnitude - rebias + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
    std::uint32_t result = detail::pick(magnitude < smallest_normal, subnormal, normal);
    result = detail::pick(magnitude >= std::bit_cast<std::uint32_t>(65536.0F), 0x7c00U, result);
    result = detail::pick(magnitude > 0x7f800000U, 0x7e00U, result);
    bits = static_cast<std::uint16_t>(result | ((all >> 16) & 0x8000U));
  }

  constexpr operator float() const {
    const std::uint32_t shifted = (bits & 0x7fffU) << 13;
    const auto subnormal = std::bit_cast<std::uint32_t>(
        std::bit_cast<float>(shifted + smallest_normal) - std::bit_cast<float>(smallest_normal));
    std::uint32_t result = detail::pick(shifted < (0x0400U << 13), subnormal, shifted + rebias);
    result = detail::pick(shifted >= (0x7c00U << 13), shifted | 0x7f800000U, result);
    return std::bit_cast<float>(result | ((bits & 0x8000U) << 16));
  }

 private:
  static constexpr std::uint32_t rebias = (127U - 15U) << 23;
  static constexpr auto smallest_normal = std::bit_cast<std::uint32_t>(0x1p-14F);
};

/// The upper half of a float, for storage: arithmetic is done in float.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;

  constexpr explicit BFloat16(float value) : bits(0) {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t rounded = all + 0x7fffU + ((all >> 16) & 1U);
    const bool is_nan = (all & 0x7fffffffU) > 0x7f800000U;
    bits = static_cast<std::uint16_t>(detail::pick(is_nan, all | 0x00400000U, rounded) >> 16);
  }

  constexpr operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

}  // namespace tl
