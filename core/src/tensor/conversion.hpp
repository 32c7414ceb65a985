#pragma once

#include <cstdint>
#include <cstring>

#include "tl/description.hpp"

namespace tl::core {

using Converter = void (*)(const void* from, void* to, std::int64_t count);

/// Converts adjacent elements as `cast` does. Between equal dtypes it copies them.
Converter find_converter(DType from, DType to, InstructionSet set = InstructionSet::baseline);

/// One element of any dtype, kept as a program keeps its constants.
tl_constant convert_one(const tl_constant& element, DType from, DType to);

template <class T>
T element_as(const tl_constant& element, DType stored) {
  const tl_constant bits = convert_one(element, stored, dtype_of<T>);
  T value;
  std::memcpy(static_cast<void*>(&value), &bits, sizeof(T));
  return value;
}

template <class T>
tl_constant element_from(T value, DType stored) {
  tl_constant bits{};
  std::memcpy(&bits, &value, sizeof(T));
  return convert_one(bits, dtype_of<T>, stored);
}

enum class Fit : std::uint8_t { required, as_cast };

/// Writes a plain number as one element.
void store_number(const tl_value& number, DType dtype, Fit fit, void* to);

}  // namespace tl::core
