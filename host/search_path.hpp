#pragma once

#include <string>
#include <vector>

#include "tl/registry.hpp"

namespace tl::host {

/// Scans `folders`, then TL_PLUGIN_PATH, then the standard plugins beside this program.
void load_search_path(Registry& registry, const std::vector<std::string>& folders, bool standard);

}  // namespace tl::host
