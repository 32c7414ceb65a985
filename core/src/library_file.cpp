#include "library_file.hpp"

#include <fmt/format.h>

#include <list>
#include <map>
#include <mutex>
#include <random>

#include "platform.hpp"
#include "tl/description.hpp"

namespace tl {
namespace core {
namespace {

namespace fs = std::filesystem;
namespace dll = boost::dll;

/// Holds a copy of a library until the program exits.
class CopyFolder {
 public:
  explicit CopyFolder(const fs::path& library) {
    std::random_device random;
    const fs::path folder =
        fs::temp_directory_path() / fmt::format("tl-{:08x}{:08x}", random(), random());
    if (!fs::create_directory(folder)) fail(ErrorKind::plugin, folder.string(), " is in the way");
    path = folder / library.filename();
    fs::permissions(folder, fs::perms::owner_all);
  }
  ~CopyFolder() {
    std::error_code still_in_use;
    fs::remove_all(path.parent_path(), still_in_use);
  }
  CopyFolder(const CopyFolder&) = delete;
  CopyFolder& operator=(const CopyFolder&) = delete;

  fs::path path;
};

struct Mapped {
  FileVersion version;
  bool is_copy;
  dll::shared_library library;
};

dll::shared_library map_copy(const fs::path& path) {
  static std::list<CopyFolder> folders;
  const fs::path& copy = folders.emplace_back(path).path;
  fs::copy_file(path, copy);
  try {
    return map_library(copy, path.parent_path());
  } catch (...) {
    folders.pop_back();
    throw;
  }
}

/// The system's loader would answer a path that it knows with the old code, so each later version
/// of a file comes from a copy.
const dll::shared_library& mapped(const fs::path& path, bool from_copy) {
  static std::recursive_mutex mutex;  // a library's constructors may use tl themselves
  static auto* const versions_by_path = new std::map<fs::path, std::list<Mapped>>;
  const std::lock_guard lock(mutex);
  std::list<Mapped>& versions = (*versions_by_path)[path];
  const FileVersion version = version_of(path);
  for (const Mapped& known : versions) {
    if (known.version == version && (known.is_copy || !from_copy)) return known.library;
  }
  require_loadable(path);
  const bool is_copy = from_copy || !versions.empty();
  return versions
      .emplace_back(version, is_copy,
                    is_copy ? map_copy(path) : map_library(path, path.parent_path()))
      .library;
}

}  // namespace

const tl_plugin_def* open_library(const fs::path& path, bool from_copy) try {
  if (!fs::is_regular_file(path)) {
    fail(ErrorKind::plugin, "its library ", path.string(),
         " is missing; ship every file of the plugin's folder");
  }
  const dll::shared_library& library = mapped(fs::absolute(path), from_copy);
  if (!library.has("tl_plugin_entry")) {
    fail(ErrorKind::plugin, path.string(), " does not export tl_plugin_entry; use TL_PLUGIN");
  }
  return library.get<const tl_plugin_def*()>("tl_plugin_entry")();
} catch (const fs::filesystem_error& error) {
  fail(ErrorKind::plugin, "cannot load ", path.string(), ": ", error.what());
} catch (const std::system_error& error) {
  fail(ErrorKind::plugin, "cannot load ", path.string(), ": ", explain_load_failure(error));
}

}  // namespace core

std::filesystem::path InstalledPlugin::library(InstructionSet set) const {
  const std::string variant =
      set == InstructionSet::baseline ? "" : "." + std::string(to_string(set));
  return manifest.parent_path() /
         (description.library + variant + boost::dll::shared_library::suffix().string());
}

}  // namespace tl
