#include "loading/library_file.hpp"

#include <list>
#include <map>
#include <mutex>

#include "loading/platform.hpp"
#include "tl/description.hpp"
#include "tl/path.hpp"

namespace tl {
namespace core {
namespace {

namespace fs = std::filesystem;
namespace dll = boost::dll;

struct Mapped {
  FileVersion version;
  bool is_copy;
  dll::shared_library library;
  std::optional<Error> failure;  // the loader would not run its initialisers again
};

const dll::shared_library& mapped(const fs::path& path, bool from_copy) {
  static std::recursive_mutex mutex;  // a library's constructors may use tl themselves
  static auto* const versions_by_path = new std::map<fs::path, std::list<Mapped>>;
  const std::lock_guard lock(mutex);
  std::list<Mapped>& versions = (*versions_by_path)[path];
  const FileVersion version = version_of(path);
  for (const Mapped& known : versions) {
    if (known.version != version || (from_copy && !known.is_copy)) continue;
    if (known.failure) throw Error(*known.failure);
    return known.library;
  }
  require_loadable(path);
  try {
    return versions.emplace_back(version, from_copy, map_library(path, versions.size(), from_copy))
        .library;
  } catch (const InitializerError& error) {
    versions.push_back({version, from_copy, {}, error});
    throw;
  }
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
  return manifest.parent_path() / path_from_utf8(description.library + variant +
                                                 boost::dll::shared_library::suffix().string());
}

}  // namespace tl
