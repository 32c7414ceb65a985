#include "search_path.hpp"

#include <sstream>

#include "system.hpp"

namespace tl::host {

void SearchPath::load_into(Registry& registry) const {
  for (const std::string& folder : folders) registry.load_plugins(path_from_utf8(folder));

  // As on PATH, a missing folder is passed over. Unlike there, an empty entry is not ".".
  const auto load_if_present = [&](const std::filesystem::path& folder) {
    std::error_code absent;
    const bool is_present = std::filesystem::is_directory(folder, absent);
    if (is_present) registry.load_plugins(folder, NameClash::keep_first);
    return is_present;
  };
  std::istringstream path(environment_variable("TL_PLUGIN_PATH"));
  for (std::string folder; std::getline(path, folder, path_list_separator);)
    load_if_present(path_from_utf8(folder));

  // Where they are installed, or else where they are built.
  const std::filesystem::path prefix = this_program().parent_path().parent_path();
  if (!without_standard && !load_if_present(prefix / TL_INSTALLED_PLUGINS))
    load_if_present(prefix / "plugins");
}

}  // namespace tl::host
