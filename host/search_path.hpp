#pragma once

#include <string>
#include <vector>

#include "tl/registry.hpp"

namespace tl::host {

struct SearchPath {
  std::vector<std::string> folders;
  bool without_standard = false;

  /// `folders`, then TL_PLUGIN_PATH, then the standard plugins that came with this program.
  void load_into(Registry& registry) const;
};

}  // namespace tl::host
