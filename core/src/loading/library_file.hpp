#pragma once

#include <tl/abi.h>

#include <array>
#include <cstdint>
#include <filesystem>

namespace tl::core {

/// Differs once a file has been changed or replaced. The standard library's times are too coarse.
using FileVersion = std::array<std::uint64_t, 4>;
FileVersion version_of(const std::filesystem::path& file);

/// A file that has gone has not, since nothing has taken its place.
inline bool has_changed(const std::filesystem::path& file, const FileVersion& since) {
  return std::filesystem::exists(file) && version_of(file) != since;
}

/// The description in the library as the file is now. Its code stays mapped until exit, so that
/// nothing which points into it can outlive it.
const tl_plugin_def* open_library(const std::filesystem::path& path, bool from_copy);

}  // namespace tl::core
