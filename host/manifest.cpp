#include <fmt/format.h>

#include "commands.hpp"
#include "tl/files.hpp"

namespace tl::host {

void write_manifest(const std::filesystem::path& library, const std::optional<std::string>& name,
                    const std::vector<std::string>& instruction_sets,
                    const std::optional<std::string>& output) {
  PluginDescription plugin = describe_library(library);
  if (name && *name != plugin.name) {
    fail(ErrorKind::plugin, "the plugin is built as '", *name, "' but calls itself '", plugin.name,
         "'; give tl_add_plugin and TL_PLUGIN the same name");
  }
  plugin.instruction_sets = instruction_sets;
  if (output) {
    save_text(*output, to_json(plugin));
  } else {
    fmt::print("{}", to_json(plugin));
  }
}

}  // namespace tl::host
