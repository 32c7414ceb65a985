#pragma once

#include <string>

#include "tl/dtype.hpp"

namespace tl::core {

/// The fewest digits that read back to the element.
std::string element_text(const void* element, DType dtype);

}  // namespace tl::core
