#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "subjects.hpp"

namespace tl::host::checks {
namespace {

namespace fs = std::filesystem;

bool is_among(std::string_view name, const auto& list) {
  return std::find(list.begin(), list.end(), name) != list.end();
}

void check_exports(const fs::path& library, Linkage linkage, Report& report) {
  constexpr std::array<std::string_view, 6> expected{
      "tl_plugin_entry", "_init", "_fini", "_end", "_edata", "__bss_start"};
  std::erase_if(linkage.exports, [&](const std::string& name) { return is_among(name, expected); });
  if (linkage.exports.empty()) return;
  report.find(
      "exports",
      fmt::format(
          "{} exports {} more symbols than tl_plugin_entry, such as {}. Another library's may take "
          "their place; build with tl_add_plugin, or link with a version script",
          library.filename().string(), linkage.exports.size(), linkage.exports[0]));
}

/// The library's own, and those of the libraries that ship with it.
void check_needs(const InstalledPlugin& plugin, const fs::path& library, const Linkage& linkage,
                 std::set<fs::path>& seen, Report& report) {
  constexpr std::array<std::string_view, 11> everywhere{
      "ld-linux-aarch64", "ld-linux-x86-64", "libc",  "libdl",     "libgcc_s", "libm",
      "libmvec",          "libpthread",      "librt", "libstdc++", "libutil"};
  constexpr std::string_view origin = "$ORIGIN";
  const std::string file = library.filename().string();
  std::vector<fs::path> own_folders;
  for (const std::string& folder : linkage.search_folders) {
    if (folder.starts_with(origin)) {
      own_folders.emplace_back(library.parent_path().string() + folder.substr(origin.size()));
    } else if (!folder.starts_with("/usr/") && !folder.starts_with("/opt/") &&
               !folder.starts_with("/lib")) {
      report.find("dependencies", fmt::format("{} looks for libraries in '{}', which another "
                                              "machine will lack, or anyone may fill; "
                                              "ship them with tl_add_plugin's FILES",
                                              file, folder));
    }
  }
  for (const std::string& needed : linkage.needed) {
    const std::string name = needed.substr(0, needed.find(".so"));
    if (is_among(name, everywhere) || is_among(name, plugin.description.system_libraries)) continue;
    const auto holds_it = [&](const fs::path& folder) {
      const fs::path within =
          fs::weakly_canonical(folder / needed).lexically_relative(plugin.manifest.parent_path());
      return fs::exists(folder / needed) && !within.empty() && *within.begin() != "..";
    };
    const auto home = std::find_if(own_folders.begin(), own_folders.end(), holds_it);
    if (home == own_folders.end()) {
      report.find(
          "dependencies",
          fmt::format(
              "{} needs {}, which another machine may lack; link it statically, ship it with "
              "tl_add_plugin's FILES, or name {} in SYSTEM_LIBRARIES",
              file, needed, name));
    } else if (const fs::path shipped = fs::canonical(*home / needed);
               seen.insert(shipped).second) {
      check_needs(plugin, shipped, read_linkage(shipped).value_or(Linkage()), seen, report);
    }
  }
}

void check_library(const SearchPath& search, const InstalledPlugin& plugin, InstructionSet set,
                   Report& report) {
  const fs::path library = plugin.library(set);
  if (set <= best_instruction_set()) {
    report.begin({}, "loading " + library.filename().string());
    quiet_registry(search, {.cpu = set}).reload(plugin.description.name);
  } else {
    report.omit(fmt::format("the {} builds did not run: this processor lacks it", to_string(set)));
    if (!fs::exists(library))
      fail(ErrorKind::plugin, library.string(),
           " is missing; ship every file of the plugin's folder");
  }
  report.begin({}, "");
  const std::optional<Linkage> linkage = read_linkage(library);
  if (!linkage) return report.omit("exports and dependencies are checked only on Linux");
  check_exports(library, *linkage, report);
  std::set<fs::path> seen;
  check_needs(plugin, library, *linkage, seen, report);
}

}  // namespace

void check_files(const SearchPath& search, const InstalledPlugin& plugin, Report& report) {
  for (const InstructionSet set : every_instruction_set) {
    if (set != InstructionSet::baseline &&
        !is_among(to_string(set), plugin.description.instruction_sets))
      continue;
    try {
      check_library(search, plugin, set, report);
    } catch (const Error& error) {
      report.find("manifest", error.what());
    }
  }
  const Registry registry = quiet_registry(search);
  for (const AddedKernel& kernel : plugin.description.kernels) {
    if (registry.contains(kernel.op) && registry.get(kernel.op).form == "general") continue;
    report.find("manifest", "it has a kernel for " + kernel.op +
                                ", but there is no general op of that name on the search path");
  }
}

}  // namespace tl::host::checks
