#pragma once

#include <cstdint>

#include "tl/tensor.hpp"

namespace tl::core {

using Converter = void (*)(const void* from, void* to, std::int64_t count);

/// Converts adjacent elements as `cast` does. Null if the dtypes are equal.
Converter find_converter(DType from, DType to);

enum class Fit : std::uint8_t { required, as_cast };

/// Writes a plain number as one element.
void store_number(const tl_value& number, DType dtype, Fit fit, void* to);

}  // namespace tl::core
