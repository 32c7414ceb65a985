#include "catalog.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "library.hpp"
#include "manifest.hpp"
#include "runtime.hpp"
#include "tl/suggest.hpp"

namespace tl::core {

namespace fs = std::filesystem;

namespace {

bool is_for(const AddedKernel& kernel, const OpDescription& op) {
  return std::string_view(kernel.op).substr(0, kernel.op.find('.')) == op.plugin;
}

}  // namespace

void Catalog::scan(const fs::path& folder) {
  std::set<fs::path> manifests;
  try {
    // Absolute, as libraries load later, when the current folder may have changed.
    for (const auto& file : fs::directory_iterator(fs::canonical(folder))) {
      const bool hidden = file.path().filename().string().starts_with('.');
      if (file.path().extension() == ".json" && !hidden) manifests.insert(file.path());
    }
  } catch (const fs::filesystem_error& error) {
    fail(ErrorKind::file, "cannot read the plugin folder ", folder.string(), ": ",
         error.code().message());
  }
  for (const fs::path& manifest : manifests) scan_manifest(manifest);
}

void Catalog::scan_manifest(const fs::path& path) try {
  if (auto description = read_if_manifest(path)) {
    install({std::move(*description), path});
  } else {
    runtime_.logger.write(LogLevel::info, "skipped " + path.string() + ": it is not a manifest");
  }
} catch (const Error& error) {
  std::unique_lock lock(names_mutex_);
  if (std::find(problems_.begin(), problems_.end(), error.what()) != problems_.end()) return;
  problems_.emplace_back(error.what());
  lock.unlock();
  runtime_.logger.write(LogLevel::warning, error.what());
}

void Catalog::install(InstalledPlugin plugin) {
  const std::unique_lock lock(names_mutex_);
  const auto refuse = [&](const std::string& rival, const Plugin& earlier) {
    fail(ErrorKind::plugin, "ignoring ", plugin.manifest.string(), ": ", rival,
         " was found first, at ", earlier.installed.manifest.string());
  };
  if (const auto earlier = plugins_.find(plugin.description.name); earlier != plugins_.end()) {
    if (earlier->second.installed.description == plugin.description) return;
    refuse("another plugin named '" + earlier->first + "'", earlier->second);
  }
  // Its kernels would take the other's device for their own.
  for (const std::string& device : plugin.description.devices) {
    const auto earlier = devices_.find(device);
    if (earlier != devices_.end())
      refuse("another device '" + device + "'", *earlier->second.plugin);
  }

  Plugin& kept = plugins_[plugin.description.name];
  kept.installed = std::move(plugin);
  for (const OpDescription& op : kept.installed.description.ops) {
    Entry& entry = entries_.emplace_back();
    entry.description = &op;
    entry.plugin = &kept;
    kept.entries.push_back(&entry);
    names_[op.name].push_back(&entry);
    names_[op.full_name()].push_back(&entry);
  }
  for (std::size_t i = 0; const std::string& device : kept.installed.description.devices) {
    devices_[device] = {&kept, i++};
  }
  for (std::size_t i = 0; const AddedKernel& kernel : kept.installed.description.kernels) {
    added_kernels_[kernel.op.substr(kernel.op.find('.') + 1)].push_back({&kept, i++});
  }
}

void Catalog::add(std::unique_ptr<Op> op, bool replacing) {
  const std::lock_guard loading(load_mutex_);
  const std::unique_lock lock(names_mutex_);
  const std::string& name = op->description.name;
  const auto found = names_.find(name);
  const bool taken = found != names_.end() && found->second.front()->plugin == nullptr;
  if (taken && !replacing) {
    fail(ErrorKind::argument, "an op named '", name, "' was already added; use replace");
  }
  if (replacing && found == names_.end()) {
    fail(ErrorKind::not_found, "there is no op named '", name, "' to replace; use add");
  }
  Entry& entry = entries_.emplace_back();
  entry.description = &op->description;
  entry.op = ops_.emplace_back(std::move(op)).get();
  std::vector<Entry*>& meanings = names_[name];
  if (taken) meanings.erase(meanings.begin());
  meanings.insert(meanings.begin(), &entry);
}

const Op& Catalog::find(std::string_view name) {
  Entry& found = entry(name);
  if (found.op.load(std::memory_order_acquire) == nullptr) load(*found.plugin);
  return *found.op.load(std::memory_order_acquire);
}

const tl_kernel_def* Catalog::added_kernel(const OpDescription& op, std::string_view device,
                                           DType dtype) {
  std::shared_lock lock(names_mutex_);
  const auto candidates = added_kernels_.find(op.name);
  if (candidates == added_kernels_.end()) return nullptr;
  for (const auto [plugin, index] : candidates->second) {
    const AddedKernel& kernel = plugin->installed.description.kernels[index];
    if (!is_for(kernel, op) || kernel.device != device || !kernel.dtypes.contains(dtype)) continue;
    lock.unlock();
    load(*plugin);
    return &plugin->contents.kernels[index];
  }
  return nullptr;
}

const tl_device_def& Catalog::device(std::string_view name) {
  std::shared_lock lock(names_mutex_);
  const auto [plugin, index] = devices_.find(name)->second;
  lock.unlock();
  load(*plugin);
  return plugin->contents.devices[index];
}

std::vector<std::string> Catalog::device_names() const {
  const std::shared_lock lock(names_mutex_);
  std::vector<std::string> list;
  list.reserve(devices_.size());
  for (const auto& [name, part] : devices_) list.push_back(name);
  return list;
}

std::vector<KernelDescription> Catalog::kernels_of(const OpDescription& op) const {
  std::vector<KernelDescription> list = op.kernels;
  const std::shared_lock lock(names_mutex_);
  const auto candidates = added_kernels_.find(op.name);
  if (candidates == added_kernels_.end() || op.form != "general") return list;
  for (const auto [plugin, index] : candidates->second) {
    const AddedKernel& kernel = plugin->installed.description.kernels[index];
    if (is_for(kernel, op)) list.push_back({kernel.device, kernel.dtypes});
  }
  return list;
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
    plugin.contents = load_library(runtime_, plugin.installed, widest_);
    auto& ops = plugin.contents.ops;
    for (std::size_t i = 0; i < ops.size(); ++i) {
      plugin.entries[i]->op = ops_.emplace_back(std::move(ops[i])).get();
    }
    plugin.failure.reset();
    plugin.is_loaded = true;
  } catch (const std::exception& error) {
    plugin.failure = problem(error.what());
    throw Error(*plugin.failure);
  }
}

Catalog::Entry& Catalog::entry(std::string_view name) const {
  const std::shared_lock lock(names_mutex_);
  const auto found = names_.find(name);
  if (found == names_.end()) fail_unknown(name);
  const std::vector<Entry*>& meanings = found->second;
  if (meanings.size() > 1 && meanings.front()->plugin != nullptr) {
    std::set<std::string> choices;
    for (const Entry* meaning : meanings) choices.insert(meaning->description->full_name());
    fail(ErrorKind::argument, "several plugins define '", name, "'; write ",
         fmt::format("{}", fmt::join(choices, " or ")));
  }
  return *meanings.front();
}

void Catalog::fail_unknown(std::string_view name) const {
  std::vector<std::string> known;
  known.reserve(names_.size());
  for (const auto& [other, meanings] : names_) known.push_back(other);
  std::sort(known.begin(), known.end());
  std::string hint = did_you_mean(name, known);
  const std::string_view plugin = name.substr(0, name.find('.'));
  if (hint.empty() && plugin != name && !plugins_.contains(plugin)) {
    hint = fmt::format("; plugin '{}' is not on the search path", plugin);
  }
  fail(ErrorKind::not_found, "there is no op named '", name, "'",
       names_.empty() ? "; no plugin was found" : hint);
}

bool Catalog::contains(std::string_view name) const {
  const std::shared_lock lock(names_mutex_);
  return names_.contains(name);
}

std::vector<std::string> Catalog::full_names() const {
  const std::shared_lock lock(names_mutex_);
  std::vector<std::string> list;
  for (const auto& [name, meanings] : names_) {
    if (meanings.front()->description->full_name() == name) list.push_back(name);
  }
  std::sort(list.begin(), list.end());
  return list;
}

std::vector<InstalledPlugin> Catalog::plugins() const {
  const std::shared_lock lock(names_mutex_);
  std::vector<InstalledPlugin> list;
  list.reserve(plugins_.size());
  for (const auto& [name, plugin] : plugins_) list.push_back(plugin.installed);
  std::sort(list.begin(), list.end(),
            [](const auto& a, const auto& b) { return a.description.name < b.description.name; });
  return list;
}

std::vector<std::string> Catalog::problems() const {
  const std::shared_lock lock(names_mutex_);
  return problems_;
}

}  // namespace tl::core
