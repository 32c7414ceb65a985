#pragma once

#include <functional>

namespace tl_wgpu {

/// False if `call` aborted. wgpu-native does that, and has no other answer, when a submission or a
/// wait finds the device lost. `call` must not throw, or own anything that has a destructor.
bool survive_abort(const std::function<void()>& call);

/// A deleter for a handle whose release waits for the device.
template <auto Release>
struct SurvivingReleaser {
  void operator()(auto* handle) const {
    survive_abort([&] { Release(handle); });
  }
};

}  // namespace tl_wgpu
