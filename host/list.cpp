#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "commands.hpp"

namespace tl::host {
namespace {

void list_as_json(const Registry& registry) {
  using Json = nlohmann::ordered_json;
  Json plugins = Json::array();
  Json ops = Json::array();
  for (const auto& [plugin, manifest] : registry.plugins()) {
    plugins.push_back(
        {{"name", plugin.name}, {"version", plugin.version}, {"manifest", manifest.string()}});
    for (const OpDescription& op : plugin.ops) {
      ops.push_back({{"name", op.name},
                     {"plugin", op.plugin},
                     {"signature", op.signature()},
                     {"summary", op.summary}});
    }
  }
  Json devices = Json::array();
  for (const auto& [name, available, details] : registry.devices()) {
    devices.push_back({{"name", name}, {"available", available}, {"details", details}});
  }
  devices[0]["instruction_set"] = to_string(registry.instruction_set());
  devices[0]["threads"] = registry.threads();
  const Json all{
      {"plugins", plugins}, {"ops", ops}, {"devices", devices}, {"problems", registry.problems()}};
  // A path need not be UTF-8.
  fmt::print("{}\n", all.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

void list(const Registry& registry, bool json) {
  if (json) return list_as_json(registry);
  const auto plugins = registry.plugins();
  if (plugins.empty()) fmt::print("No plugins were found. Name a folder with --plugins.\n\n");
  for (const auto& [plugin, manifest] : plugins) {
    fmt::print("{} {} ({})\n", plugin.name, plugin.version, manifest.string());
    for (const OpDescription& op : plugin.ops) fmt::print("  {:<14} {}\n", op.name, op.summary);
    for (const std::string& device : plugin.devices) fmt::print("  the device {}\n", device);
    for (const auto& [op, device, dtypes] : plugin.kernels) {
      const bool is_usable = registry.contains(op) && registry.get(op).form == "general";
      fmt::print("  a {} kernel for {}{}\n", device, op,
                 is_usable ? "" : " (unused: there is no general op of that name)");
    }
    fmt::print("\n");
  }
  fmt::print("devices\n");
  for (const auto& [name, available, details] : registry.devices()) {
    fmt::print("  {:<14} {}{}\n", name, available ? "" : "unavailable: ", details);
  }
}

}  // namespace tl::host
