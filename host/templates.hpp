#pragma once

#include <span>
#include <string_view>

namespace tl::host {

struct Template {
  std::string_view path;  ///< within sdk/templates
  std::string_view text;
};

/// CMake writes the definition.
std::span<const Template> project_templates();

}  // namespace tl::host
