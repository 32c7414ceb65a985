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
  const auto [slot, is_new] = plugins_.try_emplace(plugin.description.name);
  Plugin& kept = slot->second;
  if (!is_new) {
    if (kept.installed.description == plugin.description) return;
    fail(ErrorKind::plugin, "ignoring ", plugin.manifest.string(), ": another plugin named '",
         slot->first, "' was found first, at ", kept.installed.manifest.string());
  }
  kept.installed = std::move(plugin);
  for (const OpDescription& op : kept.installed.description.ops) {
    Entry& entry = entries_.emplace_back();
    entry.description = &op;
    entry.plugin = &kept;
    kept.entries.push_back(&entry);
    names_[op.name].push_back(&entry);
    names_[op.full_name()].push_back(&entry);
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

void Catalog::load(Plugin& plugin) {
  const std::lock_guard loading(load_mutex_);
  if (plugin.failure) throw Error(*plugin.failure);
  if (plugin.entries.front()->op != nullptr) return;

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
    auto ops = load_ops(runtime_, plugin.installed, widest_);
    for (std::size_t i = 0; i < ops.size(); ++i) {
      plugin.entries[i]->op = ops_.emplace_back(std::move(ops[i])).get();
    }
    plugin.failure.reset();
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
