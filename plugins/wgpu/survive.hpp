#pragma once

#include <functional>

#include "handles.hpp"

namespace tl_wgpu {

/// False if wgpu-native aborted during `call`. It has no other answer when a submission or a
/// wait fails. `call` must not throw, or own anything that has a destructor.
bool survive_abort(const std::function<void()>& call);

/// A deleter for a handle whose release waits for the device.
template <auto Release>
struct SurvivingReleaser {
  void operator()(auto* handle) const {
    if (!is_forked_child()) survive_abort([&] { Release(handle); });
  }
};

}  // namespace tl_wgpu
