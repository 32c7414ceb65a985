#include "tl/convert.hpp"

#include <cmath>

#include "support.hpp"

namespace test {
namespace {

/// The value of a half type's bits, from the definition of the format.
double decode(unsigned bits, int fraction_bits) {
  const int exponent_bits = 15 - fraction_bits;
  const int exponent = static_cast<int>(bits >> fraction_bits);
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const double fraction = std::ldexp(bits & ((1U << fraction_bits) - 1), -fraction_bits);
  return exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
}

TEST_CASE_TEMPLATE("every half value converts exactly, and every midpoint rounds once", Half,
                   tl::Float16, tl::BFloat16) {
  const int fraction_bits = std::is_same_v<Half, tl::Float16> ? 10 : 7;
  const unsigned infinity = 0x7fffU >> fraction_bits << fraction_bits;
  int wrong = 0;
  for (unsigned bits = 0; bits < infinity; ++bits) {
    const double value = decode(bits, fraction_bits);
    const double middle = (value + decode(bits + 1, fraction_bits)) / 2;
    const auto expect = [&](double x, unsigned want) {
      wrong += tl::convert_element<Half>(x).bits != want ||
               tl::convert_element<Half>(-x).bits != (want | 0x8000);
    };
    wrong += static_cast<float>(std::bit_cast<Half>(static_cast<std::uint16_t>(bits))) != value;
    expect(value, bits);
    expect(middle, bits + bits % 2);
    expect(std::nextafter(middle, 0), bits);
    expect(std::nextafter(middle, inf), bits + 1);
  }
  CHECK(wrong == 0);
  CHECK(tl::convert_element<Half>(1e300).bits == infinity);
  CHECK(static_cast<float>(tl::convert_element<Half>(-inf)) == -inf);
  CHECK(std::isnan(static_cast<float>(Half(std::bit_cast<float>(0x7f800001U)))));
}

TEST_CASE("64-bit integers round once to bfloat16") {
  constexpr std::int64_t midpoint = (std::int64_t{1} << 60) + (std::int64_t{1} << 52);
  CHECK(static_cast<float>(tl::convert_element<tl::BFloat16>(midpoint)) == 0x1p60F);
  CHECK(static_cast<float>(tl::convert_element<tl::BFloat16>(midpoint + 1)) == 0x1.02p60F);
  CHECK(static_cast<float>(tl::convert_element<tl::BFloat16>(-midpoint - 1)) == -0x1.02p60F);
  CHECK(static_cast<float>(tl::convert_element<tl::BFloat16>(-midpoint + 1)) == -0x1p60F);
}

}  // namespace
}  // namespace test
