#pragma once

#include <tl/abi.h>

#include <memory>

#include "base/allocator.hpp"
#include "base/callback.hpp"
#include "tl/device.hpp"
#include "tl/dtype.hpp"

namespace tl::core {

/// An open device other than the CPU. Wherever the core takes a pointer to one, null is the CPU.
class Accelerator {
 public:
  Accelerator(const tl_host* host, Provided<tl_device_def> source, std::int32_t index,
              std::size_t cache_bytes);

  /// Calls one of `def`'s functions on this device's state.
  template <class Callback, class... Arguments>
  void call(Callback callback, Arguments... arguments) const {
    const InsideKernel inside;
    const ScopedValue plugin(this_thread.plugin, def.plugin.c_str());
    call_plugin(callback, state.get(), arguments...);
  }

  void synchronize() const {
    call(def.wait);
    call(def.report);
  }
  /// Leaves any failure for the next `synchronize`.
  void wait_quietly() const noexcept {
    const InsideKernel inside;
    def.wait(state.get());
  }
  /// The registry's own, whatever call is in progress.
  void* stream() const { return def.stream != nullptr ? def.stream(state.get()) : nullptr; }
  bool takes_call_options() const { return (def.flags & TL_DEVICE_TAKES_CALL_OPTIONS) != 0; }
  void require_dtype(DType dtype) const;
  void set_stream(void* stream) const;

  std::unique_ptr<Accelerator> earlier;  ///< the registry's open devices form a list
  const Provided<tl_device_def> def;
  const Device device;
  const std::unique_ptr<void, void (*)(void*)> state;
  Allocator allocator;  // after `state`, so that it is emptied first
};

/// Makes a device the thread's current one, for a kernel.
class CurrentDevice : detail::Pinned {
 public:
  explicit CurrentDevice(const Accelerator* accelerator)
      : entered_(accelerator != nullptr && accelerator->def.enter != nullptr ? accelerator
                                                                             : nullptr) {
    if (entered_ != nullptr) entered_->call(entered_->def.enter, &previous_);
  }
  ~CurrentDevice() {
    if (entered_ != nullptr) entered_->def.leave(entered_->state.get(), previous_);
  }

 private:
  const Accelerator* entered_;
  void* previous_ = nullptr;
};

/// A plugin's description of a device, checked.
tl_device_def read_device(const tl_device_def* source, const char* what);

}  // namespace tl::core
