#include "conversion.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "tl/convert.hpp"
#include "tl/print.hpp"

namespace tl::core {
namespace {

template <class From, class To>
void convert_run(const void* from, void* to, std::int64_t count) {
  // Compilers vectorise bytes, but not bools.
  using Source = std::conditional_t<std::same_as<From, bool>, std::uint8_t, From>;
  const auto* __restrict source = static_cast<const Source*>(from);
  auto* __restrict target = static_cast<To*>(to);
  for (std::int64_t i = 0; i < count; ++i) target[i] = convert_element<To>(source[i]);
}

template <class T, class Number>
bool fits(Number number) {
  using Limits = std::numeric_limits<T>;
  if constexpr (ComplexElement<T>) {
    const auto z = convert_element<std::complex<double>>(number);
    return fits<typename T::value_type>(z.real()) && fits<typename T::value_type>(z.imag());
  } else if constexpr (ComplexElement<Number>) {
    return number.imag() == 0 && fits<T>(number.real());
  } else if constexpr (!std::integral<T>) {
    return std::isfinite(convert_element<double>(convert_element<T>(number))) ||
           !std::isfinite(static_cast<double>(number));
  } else if constexpr (std::integral<Number>) {
    return std::cmp_greater_equal(number, +Limits::min()) &&
           std::cmp_less_equal(number, +Limits::max());
  } else {
    return number == std::trunc(number) && number >= static_cast<double>(Limits::min()) &&
           number < std::ldexp(1.0, Limits::digits);
  }
}

}  // namespace

Converter find_converter(DType from, DType to) {
  if (from == to) return nullptr;
  Converter found = nullptr;
  visit(from, [&]<class From> { visit(to, [&]<class To> { found = convert_run<From, To>; }); });
  return found;
}

tl_constant convert_one(const tl_constant& element, DType from, DType to) {
  const Converter convert = find_converter(from, to);
  if (convert == nullptr) return element;
  using Bytes = std::array<std::byte, sizeof(tl_constant)>;
  alignas(tl_constant) const auto source = std::bit_cast<Bytes>(element);
  alignas(tl_constant) Bytes target{};
  convert(source.data(), target.data(), 1);
  return std::bit_cast<tl_constant>(target);
}

void store_number(const tl_value& number, DType dtype, Fit fit, void* to) {
  const auto store = [&](auto value) {
    visit(dtype, [&]<class T> {
      if (fit == Fit::required && !fits<T>(value)) {
        fail(ErrorKind::dtype, "the number ", Value::from_abi(number), " does not fit ", dtype,
             "; cast the tensor to a dtype that holds it");
      }
      *static_cast<T*>(to) = convert_element<T>(value);
    });
  };
  switch (number.type) {
    case TL_VALUE_BOOL:
    case TL_VALUE_INT:
      return store(number.as.integer);
    case TL_VALUE_UINT:
      return store(number.as.unsigned_integer);
    case TL_VALUE_FLOAT:
      return store(number.as.real);
    case TL_VALUE_COMPLEX:
      return store(std::complex<double>(number.as.parts[0], number.as.parts[1]));
    default:
      fail(ErrorKind::argument, "expected a number, but got ", static_cast<ValueType>(number.type));
  }
}

}  // namespace tl::core
