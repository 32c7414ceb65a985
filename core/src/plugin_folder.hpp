#pragma once

// The files of a folder of plugins.

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "tl/description.hpp"

namespace tl::core {

/// Without hidden files and subfolders. The paths are absolute, since libraries load later, when
/// the current folder may have changed.
std::set<std::filesystem::path> files_in(const std::filesystem::path& folder);

/// In words, or empty if `second` is `first` or a copy of it. `neighbours` are the plugins in the
/// folder of `second`.
std::string difference_between(const InstalledPlugin& first, const InstalledPlugin& second,
                               const std::vector<InstalledPlugin>& neighbours);

}  // namespace tl::core
