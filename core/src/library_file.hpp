#pragma once

#include <tl/abi.h>

#include <filesystem>

namespace tl::core {

/// The description in the library as the file is now. Its code stays mapped until exit, so that
/// nothing which points into it can outlive it.
const tl_plugin_def* open_library(const std::filesystem::path& path, bool from_copy);

}  // namespace tl::core
