#pragma once

#include <fmt/format.h>

#include <iosfwd>
#include <string>

#include "tl/embedding_only.hpp"
#include "tl/tensor.hpp"
#include "tl/value.hpp"

namespace tl {

/// As NumPy prints: `tensor([1.0, 2.5], dtype=float32)`, eliding past 1,000 elements. Each number
/// has the fewest digits that read back to it.
std::string to_string(const Tensor& tensor);
/// As typed in an expression.
std::string to_string(const Value& value);

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, const Device& device);
std::ostream& operator<<(std::ostream& stream, Dims dims);
std::ostream& operator<<(std::ostream& stream, DType dtype);

template <class T>
concept Printable =
    std::derived_from<T, Tensor> || std::same_as<T, Value> || std::same_as<T, Dims> ||
    std::same_as<T, DType> || std::same_as<T, DTypes> || std::same_as<T, Device>;

}  // namespace tl

template <tl::Printable T>
struct fmt::formatter<T> : fmt::formatter<fmt::string_view> {
  auto format(const T& value, format_context& context) const {
    return formatter<string_view>::format(tl::to_string(value), context);
  }
};
