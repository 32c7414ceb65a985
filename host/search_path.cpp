#include "search_path.hpp"

#include <boost/dll/runtime_symbol_info.hpp>
#include <cstdlib>
#include <sstream>

namespace tl::host {

void load_search_path(Registry& registry, const std::vector<std::string>& folders, bool standard) {
  for (const std::string& folder : folders) registry.load_plugins(folder);

  // As on PATH, a missing folder is passed over. Unlike there, an empty entry is not ".".
  const auto load_if_present = [&](const std::filesystem::path& folder) {
    std::error_code absent;
    if (std::filesystem::is_directory(folder, absent)) registry.load_plugins(folder);
  };
  const char* variable = std::getenv("TL_PLUGIN_PATH");
  std::istringstream path(variable != nullptr ? variable : "");
  for (std::string folder; std::getline(path, folder, ':');) load_if_present(folder);
  if (standard) load_if_present(boost::dll::program_location().parent_path() / "../plugins");
}

}  // namespace tl::host
