#pragma once

// What loading a library needs of each operating system.

#include <boost/dll/shared_library.hpp>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <random>
#include <string>
#include <system_error>

#include "loading/library_file.hpp"
#include "tl/error.hpp"

namespace tl::core {

/// Refuses a file that would crash the loader, or that it would misreport.
void require_loadable(const std::filesystem::path& library);

/// The library is then mapped, but only half made.
struct InitializerError : Error {
  using Error::Error;
};

/// What the file holds now, although `earlier` versions of it are mapped: the system's loader would
/// answer a path that it knows with the old code. Dependencies are looked for in its folder.
boost::dll::shared_library map_library(const std::filesystem::path& library, std::size_t earlier,
                                       bool from_copy);

/// On Linux, loads a library for good. Returns the message of the first exception that left a
/// static initialiser, its own or a dependency's. Only one thread at a time may call this.
std::optional<std::string> run_initializers(const char* library);

inline std::string random_name() {
  std::random_device random;
  return "tl-" + std::to_string(std::uint64_t{random()} << 32 | random());
}

/// The loader's words, and the cure.
std::string explain_load_failure(const std::system_error& error);

}  // namespace tl::core
