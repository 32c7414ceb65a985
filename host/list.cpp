#include <fmt/format.h>

#include <algorithm>

#include "commands.hpp"
#include "json.hpp"

namespace tl::host {
namespace {

std::string cpu_details(const Registry& registry) {
  return fmt::format("{}; threads: {}", to_string(registry.instruction_set()), registry.threads());
}

/// As far as the manifests tell: to ask a driver takes longer than all the rest of a listing.
std::vector<DeviceStatus> devices_by_manifest(const Registry& registry) {
  std::vector<DeviceStatus> list{{"cpu", true, cpu_details(registry)}};
  const auto exists = [](const std::string& path) {
    std::error_code absent;
    return std::filesystem::exists(path, absent);
  };
  for (const auto& [plugin, manifest] : registry.plugins()) {
    for (const auto& [name, files] : plugin.devices) {
      const bool may_work = files.empty() || std::any_of(files.begin(), files.end(), exists);
      list.push_back({name, may_work,
                      may_work ? "not asked; see `tl-host devices`"
                               : fmt::format("no driver is installed (there is none of {})",
                                             fmt::join(files, ", "))});
    }
  }
  return list;
}

Json to_json(const Registry& registry, const std::vector<DeviceStatus>& list) {
  Json devices = Json::array();
  for (const auto& [name, available, details, dtypes] : list) {
    devices.push_back({{"name", name}, {"available", available}, {"details", details}});
  }
  devices[0]["instruction_set"] = to_string(registry.instruction_set());
  devices[0]["threads"] = registry.threads();
  return devices;
}

void print_devices(const std::vector<DeviceStatus>& list) {
  fmt::print("devices\n");
  for (const auto& [name, available, details, dtypes] : list) {
    fmt::print("  {:<14} {}{}\n", name, available ? "" : "unavailable: ", details);
  }
}

void list_as_json(const Registry& registry) {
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
  print_json({{"plugins", plugins},
              {"ops", ops},
              {"devices", to_json(registry, devices_by_manifest(registry))},
              {"problems", registry.problems()}});
}

}  // namespace

void list(const Registry& registry, bool json) {
  if (json) return list_as_json(registry);
  const auto plugins = registry.plugins();
  if (plugins.empty()) fmt::print("No plugins were found. Name a folder with --plugins.\n\n");
  for (const auto& [plugin, manifest] : plugins) {
    fmt::print("{} {} ({})\n", plugin.name, plugin.version, manifest.string());
    for (const OpDescription& op : plugin.ops) fmt::print("  {:<14} {}\n", op.name, op.summary);
    for (const auto& device : plugin.devices) fmt::print("  the device {}\n", device.name);
    for (const auto& [op, device, dtypes] : plugin.kernels) {
      const bool is_usable = registry.contains(op) && registry.get(op).form == "general";
      fmt::print("  a {} kernel for {}{}\n", device, op,
                 is_usable ? "" : " (unused: there is no general op of that name)");
    }
    fmt::print("\n");
  }
  print_devices(devices_by_manifest(registry));
}

void list_devices(const Registry& registry, bool json) {
  json ? print_json({{"devices", to_json(registry, registry.devices())}})
       : print_devices(registry.devices());
}

}  // namespace tl::host
