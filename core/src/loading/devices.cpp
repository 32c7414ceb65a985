#include "loading/devices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "loading/runtime.hpp"

namespace tl::core {
namespace {

std::int32_t device_index(std::string_view name) {
  const std::size_t colon = name.find(':');
  std::int32_t index = 0;
  if (colon == std::string_view::npos) return index;
  const auto [end, error] = std::from_chars(&name[colon] + 1, &name.back() + 1, index);
  if (error == std::errc() && end == &name.back() + 1 && index >= 0) return index;
  fail(ErrorKind::device, "'", name, "' is not a device; write it as cuda or cuda:1");
}

std::int32_t count_devices(const tl_host* host, const tl_device_def& def) {
  std::int32_t count = 0;
  call_plugin(def.count, host, &count);
  if (count < 1) fail(ErrorKind::device, "its plugin found none");
  return count;
}

std::string describe_device(const tl_host* host, const tl_device_def& def, std::int32_t index) {
  std::array<char, 256> text{};
  call_plugin(def.describe, host, index, text.data(), std::uint32_t{text.size() - 1});
  return text.data();
}

}  // namespace

Accelerator* Devices::find(std::string_view name) {
  const std::string_view kind = name.substr(0, name.find(':'));
  const std::int32_t index = device_index(name);
  if (kind == "cpu" && index == 0) return nullptr;
  const auto is_it = [&](const Accelerator& open) {
    return open.device.name == kind && open.device.index == index;
  };
  if (Accelerator* found = first_open(is_it)) return found;

  const std::vector<std::string> known = runtime_.catalog().device_names();
  if (std::find(known.begin(), known.end(), kind) == known.end()) {
    fail(ErrorKind::device, "there is no device '", name, "'; the devices are: cpu",
         known.empty() ? "" : ", ", fmt::format("{}", fmt::join(known, ", ")));
  }
  try {
    return open(runtime_.catalog().device(kind), index);
  } catch (const Error& error) {
    fail(ErrorKind::device, "device '", name, "' is unavailable: ", error.what());
  }
}

Accelerator* Devices::open(const Provided<tl_device_def>& def, std::int32_t index) {
  const ScopedValue plugin(this_thread.plugin, def.plugin.c_str());
  const std::lock_guard lock(open_mutex_);
  const Accelerator* rival = first_open([&](const Accelerator& open) {
    return open.device.type == def.type && std::string_view(open.device.name) != def.name;
  });
  if (rival != nullptr) fail(ErrorKind::device, "it has the type number of ", rival->device);
  if (Accelerator* found = if_open({def.type, index})) return found;
  if (const std::int32_t count = count_devices(&runtime_, def); index >= count) {
    fail(ErrorKind::device, "this machine has ", count, ", numbered from 0");
  }
  auto* opened = new Accelerator(&runtime_, def, index, cache_bytes_);
  opened->earlier.reset(newest_);
  return newest_ = opened;
}

Accelerator* Devices::if_open(tl_device device) const {
  return first_open(
      [&](const Accelerator& open) { return open.device == Device{device, nullptr}; });
}

Accelerator* Devices::at(tl_device device) const {
  Accelerator* found = if_open(device);
  if (found == nullptr && device.type != TL_DEVICE_CPU) {
    fail(ErrorKind::device, "this registry has not opened device ", device.index, " of type ",
         device.type, "; find it by its name");
  }
  return found;
}

std::vector<DeviceStatus> Devices::survey() const {
  std::vector<DeviceStatus> list{
      {"cpu", true,
       fmt::format("{}; threads: {}", to_string(runtime_.instruction_set),
                   runtime_.pool.threads())}};
  for (const std::string& name : runtime_.catalog().device_names()) {
    try {
      const auto& def = runtime_.catalog().device(name);
      const ScopedValue plugin(this_thread.plugin, def.plugin.c_str());
      for (std::int32_t i = 0, count = count_devices(&runtime_, def); i < count; ++i) {
        list.push_back({fmt::format("{}:{}", name, i), true, describe_device(&runtime_, def, i),
                        DTypes(def.dtypes)});
      }
    } catch (const Error& error) {
      list.push_back({name, false, error.what()});
    }
  }
  return list;
}

void Devices::call_each(tl_status (*tl_device_def::*function)(void*)) const {
  for (const Accelerator* open = newest_; open != nullptr; open = open->earlier.get()) {
    if (open->def.*function != nullptr) open->call(open->def.*function);
  }
}

void Devices::for_each_allocator(const std::function<void(Allocator&)>& action) {
  action(runtime_.allocator);
  const std::lock_guard lock(open_mutex_);
  for (Accelerator* open = newest_; open != nullptr; open = open->earlier.get())
    action(open->allocator);
}

void Devices::set_cache_limit(std::size_t bytes) {
  cache_bytes_ = bytes;
  for_each_allocator([&](Allocator& each) { each.set_cap(bytes); });
}

}  // namespace tl::core
