#include "plugin_folder.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <iterator>

namespace tl::core {
namespace {

namespace fs = std::filesystem;

bool have_same_contents(const fs::path& a, const fs::path& b) {
  std::error_code missing;
  if (fs::file_size(a, missing) != fs::file_size(b, missing)) return false;
  std::ifstream left(a, std::ios::binary);
  std::ifstream right(b, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return std::equal(Bytes(left), Bytes(), Bytes(right), Bytes());
}

constexpr std::array instruction_sets{InstructionSet::baseline, InstructionSet::avx2,
                                      InstructionSet::avx512};

}  // namespace

std::set<fs::path> files_in(const fs::path& folder) try {
  std::set<fs::path> files;
  for (const auto& file : fs::directory_iterator(fs::canonical(folder))) {
    const bool hidden = file.path().filename().string().starts_with('.');
    std::error_code reported_later;
    if (!hidden && !file.is_directory(reported_later) && !file.is_other(reported_later))
      files.insert(file.path());
  }
  return files;
} catch (const fs::filesystem_error& error) {
  fail(ErrorKind::file, "cannot read the plugin folder ", folder.string(), ": ",
       error.code().message());
}

std::string difference_between(const InstalledPlugin& first, const InstalledPlugin& second,
                               const std::vector<InstalledPlugin>& neighbours) {
  if (first.description != second.description) return "their manifests differ";
  if (first.manifest.parent_path() == second.manifest.parent_path()) return "";
  for (const InstructionSet set : instruction_sets) {
    if (!have_same_contents(first.library(set), second.library(set)))
      return "their libraries differ";
  }
  // A manifest does not list its plugin's data, so any other file that both folders have counts.
  std::set<fs::path> others = files_in(second.manifest.parent_path());
  for (const InstalledPlugin& plugin : neighbours) {
    others.erase(plugin.manifest);
    for (const InstructionSet set : instruction_sets) others.erase(plugin.library(set));
  }
  for (const fs::path& file : others) {
    const fs::path twin = first.manifest.parent_path() / file.filename();
    if (std::error_code absent; fs::exists(twin, absent) && !have_same_contents(twin, file))
      return "their files " + file.filename().string() + " differ";
  }
  return "";
}

}  // namespace tl::core
