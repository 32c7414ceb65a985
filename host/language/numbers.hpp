#pragma once

// Arithmetic among plain numbers, as Python does it: exact for integers, and otherwise in double.

#include <optional>
#include <string_view>

#include "tl/value.hpp"

namespace tl::host {

/// true, false, inf and nan, in the spellings of Python and JavaScript.
std::optional<Value> named_number(std::string_view name);

/// float64, unless the number needs another dtype to keep its value.
DType exact_dtype(const Value& number);
/// The element of a rank-0 tensor.
Value to_number(const Tensor& scalar);

Value negate(const Value& number);
/// For + - * / % and **. `%` takes the dividend's sign, as `rem` does.
Value fold(std::string_view symbol, const Value& a, const Value& b);

}  // namespace tl::host
