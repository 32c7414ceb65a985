// Finding, loading, replacing and retiring plugins.

#include <fmt/format.h>

#include <algorithm>

#include "loading/catalog.hpp"
#include "loading/plugin_folder.hpp"

namespace tl::core {

namespace fs = std::filesystem;

namespace {

[[noreturn]] void refuse_as_second(const InstalledPlugin& plugin, const std::string& rival,
                                   const InstalledPlugin& first) {
  fail(ErrorKind::plugin, "ignoring ", plugin.manifest.string(), " (version ",
       plugin.description.version, "): ", rival, " was found first, at ", first.manifest.string(),
       " (version ", first.description.version, "); remove or rename one");
}

}  // namespace

Catalog::Plugin::Plugin(InstalledPlugin found) : installed(std::move(found)) {
  for (const OpDescription& op : installed.description.ops) {
    Entry& entry = entries.emplace_back();
    entry.description = &op;
    entry.plugin = this;
  }
}

void Catalog::scan(const fs::path& folder, NameClash clash) {
  std::vector<InstalledPlugin> found;
  for (const fs::path& path : files_in(folder)) {
    if (path.extension() != ".json") continue;
    try {
      if (auto description = read_if_manifest(path)) {
        found.push_back({std::move(*description), path});
      } else {
        host_.logger.write(LogLevel::info, "skipped " + path.string() + ": it is not a manifest");
      }
    } catch (const Error& error) {
      note_problem(error);
    }
  }
  const std::lock_guard loading(load_mutex_);
  if (clash == NameClash::fail) refuse_name_clashes(found);
  for (InstalledPlugin& plugin : found) {
    try {
      install(std::move(plugin), fs::absolute(folder));
    } catch (const Error& error) {
      note_problem(error);
    }
  }
}

void Catalog::note_problem(const Error& error) {
  std::unique_lock lock(names_mutex_);
  if (std::find(problems_.begin(), problems_.end(), error.what()) != problems_.end()) return;
  problems_.emplace_back(error.what());
  lock.unlock();
  host_.logger.write(LogLevel::warning, error.what());
}

void Catalog::refuse_name_clashes(const std::vector<InstalledPlugin>& found) const {
  const std::shared_lock lock(names_mutex_);
  CopyCheck copies(found);
  for (const InstalledPlugin& plugin : found) {
    const auto earlier = plugins_.find(plugin.description.name);
    if (earlier == plugins_.end()) continue;
    const Plugin& first = *earlier->second;
    const bool is_rebuilt =
        first.is_loaded && has_changed(first.contents.file, first.contents.file_version);
    const std::string difference =
        is_rebuilt ? first.contents.file.string() + " has changed since it was loaded"
                   : copies.difference_between(first.installed, plugin);
    if (difference.empty()) continue;
    fail(ErrorKind::plugin, "cannot load plugin '", earlier->first, "' ",
         plugin.description.version, " from ", plugin.manifest.string(), ": version ",
         first.installed.description.version, " was already found at ",
         first.installed.manifest.string(), ", and ", difference,
         "; start a new process that loads only one of them, or in C++ call reload or unload");
  }
}

void Catalog::install(InstalledPlugin plugin, const fs::path& folder) {
  const std::unique_lock lock(names_mutex_);
  if (const auto earlier = plugins_.find(plugin.description.name); earlier != plugins_.end()) {
    const InstalledPlugin& first = earlier->second->installed;
    if (first.description == plugin.description) return;
    if (first.manifest == plugin.manifest) {
      fail(ErrorKind::plugin, plugin.manifest.string(),
           " has changed since it was read; call reload");
    }
    refuse_as_second(plugin, "another plugin named '" + earlier->first + "'", first);
  }
  require_own_devices(plugin);
  Plugin& kept = *versions_.emplace_back(std::make_unique<Plugin>(std::move(plugin)));
  kept.folder = folder;
  kept.rank = versions_.size();
  publish(kept);
}

/// Otherwise its kernels would treat the state of another plugin's device as their own.
void Catalog::require_own_devices(const InstalledPlugin& plugin, const Plugin* replaced) const {
  for (const DeviceDescription& device : plugin.description.devices) {
    const auto earlier = devices_.find(device.name);
    if (earlier == devices_.end() || earlier->second.plugin == replaced) continue;
    refuse_as_second(plugin, "another device '" + device.name + "'",
                     earlier->second.plugin->installed);
  }
}

void Catalog::publish(Plugin& plugin) {
  edition_ = next_id();
  const PluginDescription& description = plugin.installed.description;
  plugins_[description.name] = &plugin;
  for (Entry& entry : plugin.entries) {
    names_[entry.description->name].push_back(&entry);
    names_[entry.description->full_name()].push_back(&entry);
  }
  for (std::size_t i = 0; const DeviceDescription& device : description.devices)
    devices_[device.name] = {&plugin, i++};
  for (std::size_t i = 0; const AddedKernel& kernel : description.kernels) {
    std::vector<Part>& rivals = added_kernels_[kernel.op];
    const auto is_later = [&](const Part& rival) { return rival.plugin->rank > plugin.rank; };
    rivals.insert(std::find_if(rivals.begin(), rivals.end(), is_later), {&plugin, i++});
  }
}

void Catalog::retire(Plugin& plugin) {
  edition_ = next_id();
  for (const auto& op : plugin.contents.ops) op->retired_with = &plugin.contents.ops;
  for (Entry& entry : plugin.entries) {
    for (const std::string& name : {entry.description->name, entry.description->full_name()}) {
      std::erase(names_.at(name), &entry);
      if (names_.at(name).empty()) names_.erase(name);
    }
  }
  const auto is_its = [&](const Part& part) { return part.plugin == &plugin; };
  std::erase_if(devices_, [&](const auto& named) { return is_its(named.second); });
  for (auto& [op, rivals] : added_kernels_) std::erase_if(rivals, is_its);
  plugins_.erase(plugin.installed.description.name);
}

Catalog::Plugin& Catalog::replaceable(std::string_view name) const {
  const std::shared_lock lock(names_mutex_);
  const auto found = plugins_.find(name);
  if (found == plugins_.end()) fail(ErrorKind::not_found, "there is no plugin named '", name, "'");
  if (found->second->is_loaded && !found->second->installed.description.devices.empty()) {
    fail(ErrorKind::plugin, "plugin '", name,
         "' has a device, on which tensors may live; make a new registry");
  }
  return *found->second;
}

void Catalog::unload(std::string_view name) {
  const std::lock_guard loading(load_mutex_);
  Plugin& old = replaceable(name);
  const std::unique_lock lock(names_mutex_);
  retire(old);
}

void Catalog::reload(std::string_view name) {
  const std::lock_guard loading(load_mutex_);
  Plugin& old = replaceable(name);
  const fs::path manifest = fs::weakly_canonical(old.folder) / old.installed.manifest.filename();
  auto next = std::make_unique<Plugin>(InstalledPlugin{read_manifest(manifest), manifest});
  if (next->installed.description.name != name) {
    fail(ErrorKind::plugin, manifest.string(), " now describes '", next->installed.description.name,
         "'; unload '", name, "', and load the folder again");
  }
  load(*next);
  next->folder = old.folder;
  next->rank = old.rank;
  const std::unique_lock lock(names_mutex_);
  require_own_devices(next->installed, &old);
  retire(old);
  publish(*versions_.emplace_back(std::move(next)));
}

void Catalog::load(Plugin& plugin) {
  if (plugin.is_loaded) return;
  const std::lock_guard loading(load_mutex_);
  if (plugin.failure) throw Error(*plugin.failure);
  if (plugin.is_loaded) return;

  const PluginDescription& description = plugin.installed.description;
  const auto problem = [&](std::string_view reason) {
    return Error(ErrorKind::plugin, fmt::format("cannot use plugin '{}' ({}): {}", description.name,
                                                plugin.installed.manifest.string(), reason));
  };
  for (const std::string& called : description.dependencies) {
    const std::shared_lock lock(names_mutex_);
    if (!plugins_.contains(called)) {
      throw problem("it calls plugin '" + called + "', which is not on the search path");
    }
  }

  plugin.failure = problem("one of its ops was called while it was starting");
  try {
    plugin.contents = load_library(host_, plugin.installed);
    for (std::size_t i = 0; const auto& op : plugin.contents.ops) plugin.entries[i++].op = op.get();
    plugin.failure.reset();
    plugin.is_loaded = true;
  } catch (const std::exception& error) {
    plugin.failure = problem(error.what());
    throw Error(*plugin.failure);
  }
}

}  // namespace tl::core
