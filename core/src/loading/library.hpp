#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "base/callback.hpp"
#include "base/host.hpp"
#include "loading/library_file.hpp"
#include "loading/op.hpp"

namespace tl::core {

/// What a library defines, each in the order of its description.
struct LibraryContents {
  PluginDescription description;
  std::vector<std::unique_ptr<Op>> ops;
  std::vector<Provided<tl_kernel_def>> kernels;
  std::vector<Provided<tl_device_def>> devices;
  std::filesystem::path file;
  FileVersion file_version{};
};

/// Opens the best of a plugin's libraries, compares it with the manifest, and makes its ops'
/// state. On failure, none remains.
LibraryContents load_library(const Host& host, const InstalledPlugin& plugin);

}  // namespace tl::core
