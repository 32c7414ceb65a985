#include <fmt/format.h>

#include "commands.hpp"
#include "tl/files.hpp"

namespace tl::host {

void write_manifest(const ManifestOptions& options) {
  const auto& [library, name, instruction_sets, system_libraries, output] = options;
  PluginDescription plugin = describe_library(path_from_utf8(library));
  if (name && *name != plugin.name) {
    fail(ErrorKind::plugin, "the plugin is built as '", *name, "' but calls itself '", plugin.name,
         "'; give tl_add_plugin and TL_PLUGIN the same name");
  }
  plugin.instruction_sets = instruction_sets;
  plugin.system_libraries = system_libraries;
  if (output) {
    save_text(path_from_utf8(*output), to_json(plugin));
  } else {
    fmt::print("{}", to_json(plugin));
  }
}

}  // namespace tl::host
