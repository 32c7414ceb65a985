// Looking ops, kernels and devices up. catalog_plugins.cpp says how plugins come and go.

#include "catalog.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "tl/suggest.hpp"

namespace tl::core {

namespace {

bool is_standard_plugin(std::string_view name) {
  constexpr std::array names{"activations", "binary", "indexing", "linalg",
                             "reduce",      "shape",  "unary"};
  return std::ranges::find(names, name) != names.end();
}

bool is_for(const AddedKernel& kernel, const OpDescription& op) {
  return std::string_view(kernel.op).substr(0, kernel.op.find('.')) == op.plugin;
}

}  // namespace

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
  edition_ = next_id();
  Entry& entry = added_entries_.emplace_back();
  entry.description = &op->description;
  entry.op = added_ops_.emplace_back(std::move(op)).get();
  std::vector<Entry*>& meanings = names_[name];
  if (taken) meanings.erase(meanings.begin());
  meanings.insert(meanings.begin(), &entry);
}

const Op& Catalog::find(std::string_view name) {
  // The lock and the hash would take longer than a small op.
  struct Recent {
    std::uint64_t edition;
    const Op* op;
    std::optional<const char*> caller;  // for a short name, whose meaning may depend on it
    std::size_t length;
    std::array<char, 40> name;
  };
  thread_local constinit std::array<Recent, 64> recents{};
  const std::size_t length = name.size();
  Recent& recent = recents[length < 2 ? 0
                                      : (length * 7 + name[length - 2] * 5U + name[length - 1]) %
                                            recents.size()];
  const std::uint64_t edition = edition_.load(std::memory_order_acquire);
  if (recent.edition == edition && name == std::string_view(recent.name.data(), recent.length) &&
      (!recent.caller || *recent.caller == this_thread.plugin)) {
    return *recent.op;
  }

  Entry& found = entry(name);
  if (found.op.load(std::memory_order_acquire) == nullptr) load(*found.plugin);
  const Op* op = found.op.load(std::memory_order_acquire);
  if (length <= recent.name.size()) {
    const bool is_short = name.find('.') == std::string_view::npos;
    recent = {edition, op, is_short ? std::optional(this_thread.plugin) : std::nullopt, length};
    name.copy(recent.name.data(), length);
  }
  return *op;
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

const Provided<tl_device_def>& Catalog::device(std::string_view name) {
  std::shared_lock lock(names_mutex_);
  const auto found = devices_.find(name);
  if (found == devices_.end()) fail(ErrorKind::device, "its plugin has been unloaded");
  const auto [plugin, index] = found->second;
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

Catalog::Entry& Catalog::entry(std::string_view name) const {
  const std::shared_lock lock(names_mutex_);
  const auto found = names_.find(name);
  if (found == names_.end()) fail_unknown(name);
  const std::vector<Entry*>& meanings = found->second;
  if (meanings.size() == 1 || meanings.front()->plugin == nullptr) return *meanings.front();
  // A standard op gives way, so that a new one never breaks the users of a third party's. But what
  // a plugin calls must not change because an unrelated one has been loaded.
  const auto caller = plugins_.find(this_thread.plugin != nullptr ? this_thread.plugin : "");
  const auto is_preferred = [&](const Entry* meaning) {
    const std::string& owner = meaning->description->plugin;
    if (caller == plugins_.end()) return !is_standard_plugin(owner);
    return owner == caller->first ||
           std::ranges::count(caller->second->installed.description.dependencies, owner) != 0;
  };
  if (std::ranges::count_if(meanings, is_preferred) == 1)
    return **std::ranges::find_if(meanings, is_preferred);
  std::set<std::string> choices;
  for (const Entry* meaning : meanings) choices.insert(meaning->description->full_name());
  fail(ErrorKind::argument, "several plugins define '", name, "'; write ",
       fmt::format("{}", fmt::join(choices, " or ")));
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
  for (const auto& [name, plugin] : plugins_) list.push_back(plugin->installed);
  std::sort(list.begin(), list.end(),
            [](const auto& a, const auto& b) { return a.description.name < b.description.name; });
  return list;
}

std::vector<std::string> Catalog::problems() const {
  const std::shared_lock lock(names_mutex_);
  return problems_;
}

}  // namespace tl::core
