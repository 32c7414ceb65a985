#pragma once

#include <string>

#include "tl/dtype.hpp"
#include "tl/shape.hpp"

namespace tl::core {

/// The fewest digits that read back to the element.
std::string element_text(const void* element, DType dtype);

/// The index of the element at a row-major position: "[1, 0]".
std::string index_text(Dims shape, std::int64_t position);

}  // namespace tl::core
