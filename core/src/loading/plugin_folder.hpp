#pragma once

// The files of a folder of plugins.

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tl/description.hpp"

namespace tl::core {

/// Without hidden files and subfolders. The paths are absolute, since libraries load later, when
/// the current folder may have changed.
std::set<std::filesystem::path> files_in(const std::filesystem::path& folder);

/// Empty for a JSON file that is not meant as a manifest.
std::optional<PluginDescription> read_if_manifest(const std::filesystem::path& path);

/// Tells whether the plugins that were found in one folder are copies of earlier ones.
class CopyCheck {
 public:
  explicit CopyCheck(const std::vector<InstalledPlugin>& found) : found_(found) {}

  /// In words, or empty if `second`, which is one of those found, is `first` or a copy of it.
  std::string difference_between(const InstalledPlugin& first, const InstalledPlugin& second);

 private:
  const std::vector<InstalledPlugin>& found_;
  /// By the earlier folder, whose data files all its plugins share.
  std::map<std::filesystem::path, std::string> data_differences_;
};

}  // namespace tl::core
