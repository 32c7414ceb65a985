#include "numbers.hpp"

#include <cmath>
#include <complex>
#include <limits>

#include "tl/convert.hpp"

namespace tl::host {
namespace {

using Complex = std::complex<double>;
__extension__ using Wide = __int128;

bool is_whole(const Value& number) { return number.type() <= ValueType::large_integer; }

Wide to_wide(const Value& number) {
  const auto& raw = number.abi().as;
  return number.type() == ValueType::large_integer ? Wide{raw.unsigned_integer} : Wide{raw.integer};
}

double to_real(const Value& number) {
  return is_whole(number) ? static_cast<double>(to_wide(number)) : number.as<double>();
}

Complex to_complex(const Value& number) {
  if (number.type() != ValueType::complex) return to_real(number);
  return {number.abi().as.parts[0], number.abi().as.parts[1]};
}

Value from_wide(Wide number) {
  if (number == static_cast<std::int64_t>(number)) return static_cast<std::int64_t>(number);
  if (number == static_cast<std::uint64_t>(number)) return static_cast<std::uint64_t>(number);
  // Rounding must not bring it back into int64's range.
  const auto real = static_cast<double>(number);
  return real == -0x1p63 ? std::nextafter(real, 2 * real) : real;
}

/// Empty where the result is no integer, or is too large.
std::optional<Wide> fold_whole(std::string_view symbol, Wide a, Wide b) {
  Wide result = 1;
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*" && !__builtin_mul_overflow(a, b, &result)) return result;
  if (symbol == "%" && b == 0) fail(ErrorKind::value, "integer division by zero");
  if (symbol == "%") return a % b;
  if (symbol != "**" || b < 0 || b > 64) return std::nullopt;
  for (; b > 0; --b) {
    if (__builtin_mul_overflow(result, a, &result)) return std::nullopt;
  }
  return result;
}

template <class T>
T fold_inexact(std::string_view symbol, T a, T b) {
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  if (symbol == "/") return a / b;
  if (symbol == "**") return std::pow(a, b);
  if constexpr (std::floating_point<T>) return std::fmod(a, b);
  fail(ErrorKind::dtype, "complex numbers have no remainder");
}

}  // namespace

std::optional<Value> named_number(std::string_view name) {
  if (name == "true" || name == "True") return true;
  if (name == "false" || name == "False") return false;
  if (name == "inf" || name == "Infinity") return std::numeric_limits<double>::infinity();
  if (name == "nan" || name == "NaN") return std::numeric_limits<double>::quiet_NaN();
  return std::nullopt;
}

DType exact_dtype(const Value& number) {
  if (number.type() == ValueType::boolean) return DType::boolean;
  if (number.type() == ValueType::complex) return DType::complex128;
  if (!is_whole(number) || static_cast<Wide>(to_real(number)) == to_wide(number))
    return DType::float64;
  return number.type() == ValueType::integer ? DType::int64 : DType::uint64;
}

Value to_number(const Tensor& scalar) {
  Value number = std::nullopt;
  visit(scalar.dtype(), [&]<class T> {
    number = static_cast<std::conditional_t<HalfElement<T>, float, T>>(scalar.item<T>());
  });
  return number;
}

Value negate(const Value& number) {
  if (is_whole(number)) return from_wide(-to_wide(number));
  if (number.type() == ValueType::complex) return -to_complex(number);
  return -to_real(number);
}

Value fold(std::string_view symbol, const Value& a, const Value& b) {
  if (a.type() == ValueType::complex || b.type() == ValueType::complex) {
    return fold_inexact(symbol, to_complex(a), to_complex(b));
  }
  if (is_whole(a) && is_whole(b)) {
    if (const auto exact = fold_whole(symbol, to_wide(a), to_wide(b))) return from_wide(*exact);
  }
  return fold_inexact(symbol, to_real(a), to_real(b));
}

}  // namespace tl::host
