#pragma once

#include <filesystem>
#include <optional>

#include "tl/description.hpp"

namespace tl::core {

/// Empty for a JSON file that is not meant as a manifest.
std::optional<PluginDescription> read_if_manifest(const std::filesystem::path& path);

}  // namespace tl::core
