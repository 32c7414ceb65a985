#pragma once

// A device as a plugin. docs/devices.md has the guide, and tl_device_def each function's contract.

#include <tl/abi.h>

#include <concepts>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string>

#include "tl/plugin.hpp"  // IWYU pragma: export
#include "tl/tensor.hpp"

namespace tl {

struct DeviceInfo {
  const char* name;
  std::int32_t type;                   ///< DLPack's number for it
  const char* driver_files = nullptr;  ///< as in tl_device_def
  DTypes dtypes = tl::dtypes::all;
  bool takes_call_options = false;  ///< as TL_DEVICE_TAKES_CALL_OPTIONS
};

/// One device in one registry, used from any number of threads. A subclass also has
///
///     static constexpr tl::DeviceInfo info{"name", type};
///     static int count();  // if there is none, throws to say why
///     static std::string describe(int index);
///     Subclass(const tl_host* host, int index);
class DeviceBackend {
 public:
  using Handles = std::span<tl_tensor* const>;

  explicit DeviceBackend(const tl_host* host) : host_(host) {}
  virtual ~DeviceBackend() = default;
  DeviceBackend(const DeviceBackend&) = delete;
  DeviceBackend& operator=(const DeviceBackend&) = delete;

  /// The backend that holds a tensor, for the kernels of the same plugin.
  static DeviceBackend& of(const Tensor& tensor) {
    return *static_cast<DeviceBackend*>(
        tensor.host()->device_state(tensor.host(), tensor.handle()->view.device));
  }
  const tl_host* host() const { return host_; }

  virtual void* allocate(std::uint64_t bytes) = 0;
  virtual void release(void* handle) noexcept = 0;
  virtual void transfer(const MutableTensor& target, const Tensor& source) = 0;
  virtual void wait() = 0;
  virtual void report() {}

  virtual void copy(const MutableTensor& target, const Tensor& source) = 0;
  virtual void sum_to(const MutableTensor& target, const Tensor& source) = 0;
  virtual void run(const tl_program& program, Handles inputs, Handles outputs) = 0;

  virtual void* stream() noexcept { return nullptr; }
  virtual void set_stream(void* /*stream*/) { fail(ErrorKind::device, "it has no streams"); }
  /// Returns what `leave` needs.
  virtual void* enter() { return nullptr; }
  virtual void leave(void* /*previous*/) noexcept {}
  virtual void trim() {}

 private:
  const tl_host* host_;
};

namespace detail {

template <std::derived_from<DeviceBackend> Backend>
struct PluginPart<Backend> {
  static void add_to(PluginDefinition& plugin) {
    static const tl_device_def def{
        .size = sizeof(tl_device_def),
        .type = Backend::info.type,
        .name = Backend::info.name,
        .driver_files = Backend::info.driver_files,
        .count =
            [](const tl_host* host, std::int32_t* count) {
              return guard(host, [&] { *count = Backend::count(); });
            },
        .describe = describe,
        .open = open,
        .close = [](void* state) { delete &self(state); },
        .allocate =
            [](void* state, std::uint64_t bytes, void** handle) {
              return guarded(state, [&] { *handle = self(state).allocate(bytes); });
            },
        .release = [](void* state, void* handle) { self(state).release(handle); },
        .transfer = between<&DeviceBackend::transfer>,
        .wait = plain<&DeviceBackend::wait>,
        .report = plain<&DeviceBackend::report>,
        .copy = between<&DeviceBackend::copy>,
        .sum_to = between<&DeviceBackend::sum_to>,
        .run = run,
        .stream = [](void* state) { return self(state).stream(); },
        .set_stream =
            [](void* state, void* stream) {
              return guarded(state, [&] { self(state).set_stream(stream); });
            },
        .enter =
            [](void* state, void** previous) {
              return guarded(state, [&] { *previous = self(state).enter(); });
            },
        .leave = [](void* state, void* previous) { self(state).leave(previous); },
        .dtypes = Backend::info.dtypes.bits,
        .trim = plain<&DeviceBackend::trim>,
        .flags =
            Backend::info.takes_call_options ? std::uint32_t{TL_DEVICE_TAKES_CALL_OPTIONS} : 0U};
    plugin.add(&def);
  }

 private:
  static DeviceBackend& self(void* state) { return *static_cast<DeviceBackend*>(state); }

  template <class Body>
  static tl_status guarded(void* state, const Body& body) {
    return guard(self(state).host(), body);
  }

  static tl_status describe(const tl_host* host, std::int32_t index, char* text,
                            std::uint32_t capacity) {
    return guard(host,
                 [&] { std::snprintf(text, capacity, "%s", Backend::describe(index).c_str()); });
  }

  static tl_status open(const tl_host* host, std::int32_t index, void** state) {
    return guard(host, [&] { *state = static_cast<DeviceBackend*>(new Backend(host, index)); });
  }

  template <auto Member>
  static tl_status plain(void* state) {
    return guarded(state, [&] { (self(state).*Member)(); });
  }

  template <auto Member>
  static tl_status between(void* state, tl_tensor* target, tl_tensor* source) {
    return guarded(state, [&] {
      (self(state).*Member)(MutableTensor(Tensor::share(target)), Tensor::share(source));
    });
  }

  static tl_status run(void* state, const tl_program* program, tl_tensor* const* inputs,
                       tl_tensor* const* outputs) {
    return guarded(state, [&] {
      self(state).run(*program, {inputs, inputs + program->input_count},
                      {outputs, outputs + program->output_count});
    });
  }
};

}  // namespace detail
}  // namespace tl
