#pragma once

#include <wgpu.h>

#include <memory>
#include <string>
#include <string_view>

namespace tl_wgpu {

/// Whether this process was forked after wgpu had started. Any call to the driver may then hang.
bool is_forked_child();

template <auto Release>
struct Releaser {
  void operator()(auto* handle) const {
    if (!is_forked_child()) Release(handle);
  }
};

template <class Handle, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

using OwnedBuffer = Owned<WGPUBuffer, wgpuBufferRelease>;

inline std::string text_of(WGPUStringView view) {
  if (view.data == nullptr) return "";
  return view.length == WGPU_STRLEN ? view.data : std::string(view.data, view.length);
}

inline WGPUStringView view_of(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace tl_wgpu
