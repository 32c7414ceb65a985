// Looking ops, kernels and devices up. catalog_plugins.cpp says how plugins come and go.

#include "loading/catalog.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/per_thread.hpp"
#include "tl/suggest.hpp"

namespace tl::core {

namespace {

bool is_standard_plugin(std::string_view name) {
  constexpr std::array names{"activations", "binary", "indexing", "linalg",
                             "reduce",      "shape",  "unary"};
  return std::ranges::find(names, name) != names.end();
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
  // Each thread remembers its lookups, since the lock and a full hash cost more than a small op.
  struct Known {
    std::uint64_t edition;
    std::string name;
    const Op* op;
    std::optional<const char*> caller;  // for a short name, whose meaning may depend on it
  };
  constexpr std::size_t longest_chain = 8;
  const std::size_t hash =
      name.size() < 2 ? 0 : name.size() * 7 + name.end()[-2] * 5U + name.back();
  std::vector<Known>& chain = per_thread<std::array<std::vector<Known>, 128>>()[hash % 128];
  const std::uint64_t edition = edition_.load(std::memory_order_acquire);
  for (const Known& known : chain) {
    if (known.edition == edition && known.name == name &&
        (!known.caller || known.caller == this_thread.plugin))
      return *known.op;
  }
  Entry& found = entry(name);
  if (found.op.load(std::memory_order_acquire) == nullptr) load(*found.plugin);
  const bool is_short = name.find('.') == std::string_view::npos;
  if (chain.size() == longest_chain) chain.erase(chain.begin());
  chain.push_back({edition, std::string(name), found.op,
                   is_short ? std::optional(this_thread.plugin) : std::nullopt});
  return *chain.back().op;
}

const tl_kernel_def* Catalog::added_kernel(const Op& op, const Device& device, DType dtype) {
  const std::tuple key{edition_.load(std::memory_order_acquire), &op, device.type, dtype};
  auto& cache = thread_cache<std::map<std::decay_t<decltype(key)>, const tl_kernel_def*>>();
  if (const auto hit = cache.find(key); hit != cache.end()) return hit->second;
  std::shared_lock lock(names_mutex_);
  const auto candidates = added_kernels_.find(op.description.full_name());
  if (candidates == added_kernels_.end()) return cache[key] = nullptr;
  for (const auto [plugin, index] : candidates->second) {
    const AddedKernel& kernel = plugin->installed.description.kernels[index];
    if (kernel.device != device.name || !kernel.dtypes.contains(dtype)) continue;
    lock.unlock();
    load(*plugin);
    return cache[key] = &plugin->contents.kernels[index];
  }
  return cache[key] = nullptr;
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
  const auto candidates = added_kernels_.find(op.full_name());
  if (candidates == added_kernels_.end() || op.form != "general") return list;
  for (const auto [plugin, index] : candidates->second) {
    const AddedKernel& kernel = plugin->installed.description.kernels[index];
    list.push_back({kernel.device, kernel.dtypes});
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
  std::string hint = did_you_mean(name, names_);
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
  return list;
}

std::vector<InstalledPlugin> Catalog::plugins() const {
  const std::shared_lock lock(names_mutex_);
  std::vector<InstalledPlugin> list;
  list.reserve(plugins_.size());
  for (const auto& [name, plugin] : plugins_) list.push_back(plugin->installed);
  return list;
}

std::vector<std::string> Catalog::problems() const {
  const std::shared_lock lock(names_mutex_);
  return problems_;
}

}  // namespace tl::core
