#pragma once

#include <tl/abi.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <memory>
#include <string_view>
#include <vector>

#include "tl/error.hpp"
#include "tl/op_definition.hpp"

namespace tl {

/// Several of what TL_PLUGIN takes, under one name.
template <class... Each>
struct Parts {};

namespace detail {

class PluginDefinition {
 public:
  using Adder = void (*)(PluginDefinition&);

  PluginDefinition(const char* name, const char* version, std::initializer_list<Adder> adders) {
    for (const Adder add_to : adders) add_to(*this);
    def_ = {.size = sizeof(def_),
            .abi_version = TL_ABI_VERSION,
            .name = name,
            .version = version,
            .op_count = static_cast<std::int32_t>(ops_.size()),
            .dependency_count = static_cast<std::int32_t>(dependencies_.size()),
            .ops = ops_.data(),
            .dependencies = dependencies_.data(),
            .kernel_count = static_cast<std::int32_t>(kernels_.size()),
            .device_count = static_cast<std::int32_t>(devices_.size()),
            .kernels = kernels_.data(),
            .devices = devices_.data()};
  }

  void add(std::unique_ptr<OpDefinition> definition) {
    const OpDefinition& op = *definitions_.emplace_back(std::move(definition));
    ops_.push_back(&op.abi());
    for (const std::string& called : op.schema().calls) {
      if (std::count(dependencies_.begin(), dependencies_.end(), called) == 0) {
        dependencies_.push_back(called.c_str());
      }
    }
  }
  void add(const tl_kernel_def* kernel) { kernels_.push_back(kernel); }
  void add(const tl_device_def* device) { devices_.push_back(device); }

  const tl_plugin_def& abi() const { return def_; }

 private:
  std::vector<std::unique_ptr<OpDefinition>> definitions_;
  std::vector<const tl_op_def*> ops_;
  std::vector<const char*> dependencies_;
  std::vector<const tl_kernel_def*> kernels_;
  std::vector<const tl_device_def*> devices_;
  tl_plugin_def def_{};
};

/// How something that TL_PLUGIN lists joins the plugin. Kernels and devices specialise it.
template <class Op>
struct PluginPart {
  static void add_to(PluginDefinition& plugin) {
    const auto create = [](const tl_host* host, const char* folder, void** state) {
      return guard(
          host, [&] { *state = OpAdapter<Op>::make_state(std::make_unique<Op>(), host, folder); });
    };
    plugin.add(
        OpAdapter<Op>::define(Op(), {.create = create, .destroy = OpAdapter<Op>::destroy_state}));
  }
};

template <class... Each>
struct PluginPart<Parts<Each...>> {
  static void add_to(PluginDefinition& plugin) { (PluginPart<Each>::add_to(plugin), ...); }
};

template <class... Each>
const tl_plugin_def* describe_plugin(const char* name, const char* version) noexcept {
  try {
    // Never destroyed: a registry with static storage may still use it while the program exits.
    static const auto* const plugin =
        new PluginDefinition(name, version, {PluginPart<Each>::add_to...});
    return &plugin->abi();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", name, error.what());  // there is no host to tell yet
    return nullptr;
  }
}

}  // namespace detail
}  // namespace tl

/// Exports a plugin's ops (formulas, CustomOps and BinaryCustomOps), kernels and devices.
#define TL_PLUGIN(name, version, ...)                               \
  const tl_plugin_def* tl_plugin_entry() {                          \
    return tl::detail::describe_plugin<__VA_ARGS__>(name, version); \
  }
