#pragma once

#include <span>

namespace tl_cuda {

struct Header {
  const char* name;
  const char* text;
};

/// What generated kernels include. CMake writes the definition, from the files in device/.
std::span<const Header> embedded_headers();

}  // namespace tl_cuda
