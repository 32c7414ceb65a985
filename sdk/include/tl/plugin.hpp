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

namespace tl::detail {

template <class Op>
std::unique_ptr<OpDefinition> define_for_plugin() {
  const auto create = [](const tl_host* host, const char* folder, void** state) {
    return guard(host,
                 [&] { *state = OpAdapter<Op>::make_state(std::make_unique<Op>(), host, folder); });
  };
  return OpAdapter<Op>::define(Op(), {.create = create, .destroy = OpAdapter<Op>::destroy_state});
}

class PluginDefinition {
 public:
  using Definer = std::unique_ptr<OpDefinition> (*)();

  PluginDefinition(const char* name, const char* version, std::initializer_list<Definer> definers) {
    for (const Definer define : definers) {
      const OpDefinition& op = *definitions_.emplace_back(define());
      ops_.push_back(&op.abi());
      for (const std::string& called : op.schema().calls) {
        if (std::count(dependencies_.begin(), dependencies_.end(), called) == 0) {
          dependencies_.push_back(called.c_str());
        }
      }
    }
    def_ = {.size = sizeof(def_),
            .abi_version = TL_ABI_VERSION,
            .name = name,
            .version = version,
            .op_count = static_cast<std::int32_t>(ops_.size()),
            .dependency_count = static_cast<std::int32_t>(dependencies_.size()),
            .ops = ops_.data(),
            .dependencies = dependencies_.data()};
  }

  const tl_plugin_def& abi() const { return def_; }

 private:
  std::vector<std::unique_ptr<OpDefinition>> definitions_;
  std::vector<const tl_op_def*> ops_;
  std::vector<const char*> dependencies_;
  tl_plugin_def def_{};
};

template <class... Ops>
const tl_plugin_def* describe_plugin(const char* name, const char* version) noexcept {
  try {
    // Never destroyed: a registry with static storage may still use it while the program exits.
    static const auto* const plugin =
        new PluginDefinition(name, version, {define_for_plugin<Ops>...});
    return &plugin->abi();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", name, error.what());  // there is no host to tell yet
    return nullptr;
  }
}

}  // namespace tl::detail

/// Exports a plugin's ops: formulas, and subclasses of CustomOp and BinaryCustomOp.
#define TL_PLUGIN(name, version, ...)                               \
  const tl_plugin_def* tl_plugin_entry() {                          \
    return tl::detail::describe_plugin<__VA_ARGS__>(name, version); \
  }
