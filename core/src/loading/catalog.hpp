#pragma once

#include <atomic>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "loading/library.hpp"
#include "loading/op.hpp"

namespace tl::core {

/// Which op each name means. Names come and go, but what it hands out is never freed.
class Catalog {
 public:
  explicit Catalog(Host& host) : host_(host) {}

  void scan(const std::filesystem::path& folder, NameClash clash);
  void add(std::unique_ptr<Op> op, bool replacing);
  void reload(std::string_view plugin);
  void unload(std::string_view plugin);

  /// Loads its plugin if this is the first use.
  const Op& find(std::string_view name);
  const OpDescription& describe(std::string_view name) const { return *entry(name).description; }
  /// The first on the search path, or null. These two load the plugin if this is its first use.
  const tl_kernel_def* added_kernel(const Op& op, const Device& device, DType dtype);
  const Provided<tl_device_def>& device(std::string_view name);
  /// From the manifests alone, as are those below.
  std::vector<std::string> device_names() const;
  std::vector<KernelDescription> kernels_of(const OpDescription& op) const;
  bool contains(std::string_view name) const;
  std::vector<std::string> full_names() const;
  std::vector<InstalledPlugin> plugins() const;
  std::vector<std::string> problems() const;

 private:
  struct Plugin;
  struct Entry {
    const OpDescription* description = nullptr;
    Plugin* plugin = nullptr;  // null for an op added in-process
    std::atomic<const Op*> op = nullptr;
  };
  struct Plugin {
    explicit Plugin(InstalledPlugin found);

    InstalledPlugin installed;
    std::filesystem::path folder;  // as it was named, since a link in it may be switched
    std::size_t rank = 0;          // on the search path
    std::deque<Entry> entries;
    std::optional<Error> failure;
    LibraryContents contents;
    std::atomic<bool> is_loaded = false;
  };
  /// One of a plugin's kernels or devices.
  struct Part {
    Plugin* plugin;
    std::size_t index;
  };
  template <class Mapped>
  using ByName = std::map<std::string, Mapped, std::less<>>;

  void note_problem(const Error& error);
  void refuse_name_clashes(const std::vector<InstalledPlugin>& found) const;
  void install(InstalledPlugin plugin, const std::filesystem::path& folder);
  void load(Plugin& plugin);
  Plugin& replaceable(std::string_view name) const;
  // The caller of these three holds names_mutex_.
  void require_own_devices(const InstalledPlugin& plugin, const Plugin* replaced = nullptr) const;
  void publish(Plugin& plugin);
  void retire(Plugin& plugin);
  Entry& entry(std::string_view name) const;
  [[noreturn]] void fail_unknown(std::string_view name) const;

  Host& host_;

  mutable std::shared_mutex names_mutex_;
  std::atomic<std::uint64_t> edition_ = next_id();  // changes whenever a name does
  std::vector<std::unique_ptr<Plugin>> versions_;
  ByName<Plugin*> plugins_;
  ByName<std::vector<Entry*>> names_;  // short and full; an in-process op comes first
  ByName<Part> devices_;
  ByName<std::vector<Part>> added_kernels_;  // by the op's full name
  std::deque<Entry> added_entries_;
  std::vector<std::string> problems_;

  std::recursive_mutex load_mutex_;  // making an op's state may load another plugin
  std::vector<std::unique_ptr<Op>> added_ops_;
};

}  // namespace tl::core
