#include "element_text.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "tl/convert.hpp"

namespace tl::core {
namespace {

template <std::floating_point T>
std::string text_of(T value) {
  if (std::isnan(value)) return "nan";
  std::string text = fmt::format("{}", value);
  return text.find_first_of(".ei") == std::string::npos ? text + ".0" : text;
}

template <HalfElement T>
std::string text_of(T value) {
  const double exact = static_cast<float>(value);
  for (int digits = 1; std::isfinite(exact); ++digits) {
    const std::string text = fmt::format("{:.{}g}", exact, digits);
    double shorter = 0;
    std::from_chars(text.data(), text.data() + text.size(), shorter);
    if (convert_element<T>(shorter).bits == value.bits) return text_of(shorter);
  }
  return text_of(exact);
}

template <std::integral T>
std::string text_of(T value) {
  if constexpr (std::same_as<T, bool>) return value ? "true" : "false";
  return std::to_string(value);
}

template <class T>
std::string text_of(std::complex<T> value) {
  const std::string imaginary = text_of(value.imag());
  return text_of(value.real()) + (imaginary[0] == '-' ? "" : "+") + imaginary + "j";
}

}  // namespace

std::string element_text(const void* element, DType dtype) {
  std::string text;
  visit(dtype, [&]<class T> { text = text_of(*static_cast<const T*>(element)); });
  return text;
}

std::string index_text(Dims shape, std::int64_t position) {
  Shape index = shape;
  for (std::size_t axis = index.size(); axis-- > 0;) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return fmt::format("[{}]", fmt::join(index, ", "));
}

}  // namespace tl::core
