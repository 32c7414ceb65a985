#include "adapters.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdarg>
#include <cstdlib>
#include <tl/error.hpp>

namespace tl_wgpu {
namespace {

/// Mesa asks for a Wayland display, which we do not use. Where there can be none, libwayland
/// prints an error each time.
void silence_wayland() {
  if (std::getenv("XDG_RUNTIME_DIR") != nullptr) return;
  void* wayland = dlopen("libwayland-client.so.0", RTLD_NOW);
  using Handler = void (*)(const char*, va_list);
  void* setter = wayland != nullptr ? dlsym(wayland, "wl_log_set_handler_client") : nullptr;
  if (setter != nullptr) reinterpret_cast<void (*)(Handler)>(setter)([](const char*, va_list) {});
}

std::atomic<bool> is_forked = false;

std::vector<Adapter> find_adapters() {
  silence_wayland();
  pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
  // Not OpenGL, through which each GPU would be listed again.
  const WGPUInstanceExtras extras{
      .chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
      .backends = WGPUInstanceBackend_Primary,
      .flags = WGPUInstanceFlag_DiscardHalLabels};
  const WGPUInstanceDescriptor descriptor{.nextInChain = &extras.chain};
  const Owned<WGPUInstance, wgpuInstanceRelease> instance(wgpuCreateInstance(&descriptor));
  std::vector<WGPUAdapter> handles(wgpuInstanceEnumerateAdapters(instance.get(), nullptr, nullptr));
  if (!handles.empty()) wgpuInstanceEnumerateAdapters(instance.get(), nullptr, handles.data());

  std::vector<Adapter> list;
  for (WGPUAdapter handle : handles) {
    WGPUAdapterInfo info{.adapterType = WGPUAdapterType_Unknown};
    wgpuAdapterGetInfo(handle, &info);
    Adapter& adapter = list.emplace_back(Adapter{handle, info.adapterType, text_of(info.device)});
    wgpuAdapterInfoFreeMembers(info);
    wgpuAdapterGetLimits(handle, &adapter.limits);
  }
  std::ranges::stable_sort(list, {}, [](const Adapter& adapter) {
    return std::pair(adapter.type == WGPUAdapterType_CPU, adapter.type);
  });
  return list;
}

}  // namespace

std::uint64_t Adapter::largest_buffer() const {
  constexpr std::uint64_t indexable = (1U << 31) - 4;  // shaders count elements in i32
  return std::min({limits.maxBufferSize, limits.maxStorageBufferBindingSize, indexable}) / 4 * 4;
}

std::string Adapter::description() const {
  return fmt::format("{}{}; tensors of up to {} MiB", name,
                     type == WGPUAdapterType_CPU ? ", a software driver" : "",
                     largest_buffer() >> 20);
}

bool is_forked_child() { return is_forked; }

void refuse_forked_child() {
  if (!is_forked) return;
  tl::fail(tl::ErrorKind::device, "a forked child cannot use wgpu once its parent has, since the ",
           "driver's threads stay behind; spawn the process, or fork before the first use");
}

const std::vector<Adapter>& adapters() {
  refuse_forked_child();
  static const auto* const list = new std::vector<Adapter>(find_adapters());
  return *list;
}

}  // namespace tl_wgpu
