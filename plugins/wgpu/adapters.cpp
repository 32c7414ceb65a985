#include "adapters.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tl_wgpu {
namespace {

std::vector<Adapter> find_adapters() {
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

const std::vector<Adapter>& adapters() {
  static const auto* const list = new std::vector<Adapter>(find_adapters());
  return *list;
}

}  // namespace tl_wgpu
