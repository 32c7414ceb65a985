#include "loading/plugin_folder.hpp"

#include <algorithm>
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

/// A manifest does not list its plugin's data, so any other file that both folders have counts.
std::string difference_in_data(const fs::path& earlier, const std::vector<InstalledPlugin>& found) {
  std::set<fs::path> others = files_in(found.front().manifest.parent_path());
  for (const InstalledPlugin& plugin : found) {
    others.erase(plugin.manifest);
    for (const InstructionSet set : every_instruction_set) others.erase(plugin.library(set));
  }
  for (const fs::path& file : others) {
    const fs::path twin = earlier / file.filename();
    if (std::error_code absent; fs::exists(twin, absent) && !have_same_contents(twin, file))
      return "their files " + file.filename().string() + " differ";
  }
  return "";
}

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

std::string CopyCheck::difference_between(const InstalledPlugin& first,
                                          const InstalledPlugin& second) {
  if (first.description != second.description) return "their manifests differ";
  const fs::path earlier = first.manifest.parent_path();
  if (earlier == second.manifest.parent_path()) return "";
  for (const InstructionSet set : every_instruction_set) {
    if (!have_same_contents(first.library(set), second.library(set)))
      return "their libraries differ";
  }
  const auto [known, is_new] = data_differences_.try_emplace(earlier);
  if (is_new) known->second = difference_in_data(earlier, found_);
  return known->second;
}

}  // namespace tl::core
