#pragma once

// A kernel for another plugin's general op. docs/devices.md has the guide.

#include <type_traits>

#include "tl/call_bridge.hpp"  // IWYU pragma: export
#include "tl/plugin.hpp"       // IWYU pragma: export

namespace tl {

struct KernelInfo {
  const char* op;  ///< in full: "reduce.sum"
  const char* device;
  DTypes dtypes;
  bool takes_strides = false;
};

/// A struct with `static constexpr KernelInfo info`, and CustomOp's `forward` as a static function.
/// It needs a `backward` too, unless the op's is portable.
template <class K>
concept Kernel = std::is_same_v<decltype(K::info), const KernelInfo>;

namespace detail {

template <Kernel K>
struct PluginPart<K> {
  static void add_to(PluginDefinition& plugin) {
    static const tl_kernel_def def{
        .size = sizeof(tl_kernel_def),
        .flags = K::info.takes_strides ? std::uint32_t{TL_KERNEL_TAKES_STRIDES} : 0U,
        .device = K::info.device,
        .dtypes = K::info.dtypes.bits,
        .forward = forward,
        .backward = backward_if_any(),
        .op = K::info.op};
    plugin.add(&def);
  }

 private:
  static tl_status forward(tl_call* call) {
    return guard(call->host, [&] { CallBridge::forward(*call, K::forward); });
  }

  static tl_call_fn backward_if_any() {
    if constexpr (requires { &K::backward; }) {
      return [](tl_call* call) {
        return guard(call->host, [&] { CallBridge::backward(*call, K::backward); });
      };
    } else {
      return nullptr;
    }
  }
};

}  // namespace detail
}  // namespace tl
