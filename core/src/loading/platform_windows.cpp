#include <windows.h>

#include "loading/platform.hpp"
#include "tl/description.hpp"

namespace tl {
namespace core {

namespace fs = std::filesystem;

FileVersion version_of(const fs::path& file) {
  WIN32_FILE_ATTRIBUTE_DATA data{};
  if (GetFileAttributesExW(file.c_str(), GetFileExInfoStandard, &data) == 0) {
    throw std::system_error(static_cast<int>(GetLastError()), std::system_category());
  }
  const auto ticks = [](FILETIME time) {
    return std::uint64_t{time.dwHighDateTime} << 32 | time.dwLowDateTime;
  };
  return {data.nFileSizeLow, data.nFileSizeHigh, ticks(data.ftCreationTime),
          ticks(data.ftLastWriteTime)};
}

/// Windows checks a library itself, before it maps any of it.
void require_loadable(const fs::path& /*library*/) {}

boost::dll::shared_library map_library(const fs::path& original, std::size_t earlier,
                                       bool from_copy) {
  fs::path library = original;
  if (from_copy || earlier > 0) {  // a DLL in use cannot be deleted, so this one stays
    library = fs::temp_directory_path() / (random_name() + ".dll");
    fs::copy_file(original, library);
  }
  // As an error, and not as a dialog that waits for a click.
  DWORD old_mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &old_mode);
  const DLL_DIRECTORY_COOKIE added =
      AddDllDirectory(original.parent_path().make_preferred().c_str());
  std::error_code error;
  // The plugin's folder, the program's and the system's, but neither PATH nor the current folder.
  boost::dll::shared_library mapped(
      library.make_preferred(), error,
      static_cast<boost::dll::load_mode::type>(LOAD_LIBRARY_SEARCH_DEFAULT_DIRS));
  if (added != nullptr) RemoveDllDirectory(added);
  SetThreadErrorMode(old_mode, nullptr);
  if (error) throw std::system_error(error);
  return mapped;
}

std::string explain_load_failure(const std::system_error& error) {
  switch (error.code().value()) {
    case ERROR_MOD_NOT_FOUND:
      return "a DLL that it needs is missing; ship that in the plugin's folder";
    case ERROR_PROC_NOT_FOUND:
      return "a DLL that it needs lacks a function; ship the version that it was built with";
    case ERROR_BAD_EXE_FORMAT:
    case ERROR_BAD_FORMAT:
    case ERROR_INVALID_EXE_SIGNATURE:
      return "it is truncated, or is not a DLL for this machine; reinstall the right build";
    default:
      return error.what();
  }
}

}  // namespace core

std::optional<Linkage> read_linkage(const std::filesystem::path& /*library*/) {
  return std::nullopt;
}

}  // namespace tl
