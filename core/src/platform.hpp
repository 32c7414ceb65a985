#pragma once

// What loading a library needs of each operating system.

#include <array>
#include <boost/dll/shared_library.hpp>
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>

namespace tl::core {

/// Differs once a file has been changed or replaced. The standard library's times are too coarse.
using FileVersion = std::array<std::uint64_t, 4>;
FileVersion version_of(const std::filesystem::path& file);

/// Refuses a file that would crash the loader, or that it would misreport.
void require_loadable(const std::filesystem::path& library);

/// Its dependencies are looked for in `home`, which is its own folder unless it is a copy.
boost::dll::shared_library map_library(const std::filesystem::path& library,
                                       const std::filesystem::path& home);

/// The loader's words, and the cure.
std::string explain_load_failure(const std::system_error& error);

}  // namespace tl::core
