#include "context.hpp"

#include <sstream>
#include <utility>

#include "shaders.hpp"

namespace tl_wgpu {
namespace {

std::string on_one_line(WGPUStringView message) {
  std::istringstream words(text_of(message));
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line.empty() ? "the driver gave no reason" : line;
}

}  // namespace

Context::Context(const Adapter& adapter) : adapter_(adapter) {
  const auto on_loss = [](const WGPUDevice*, WGPUDeviceLostReason, WGPUStringView message,
                          void* self,
                          void*) { static_cast<Context*>(self)->loss_ = on_one_line(message); };
  const auto on_error = [](const WGPUDevice*, WGPUErrorType type, WGPUStringView message,
                           void* self, void*) {
    const bool is_full = type == WGPUErrorType_OutOfMemory;
    static_cast<Context*>(self)->note_error(is_full ? tl::ErrorKind::memory : tl::ErrorKind::device,
                                            on_one_line(message));
  };
  const auto on_device = [](WGPURequestDeviceStatus, WGPUDevice device, WGPUStringView message,
                            void* self, void*) {
    auto& context = *static_cast<Context*>(self);
    context.device_.reset(device);
    if (device == nullptr) context.note_error(tl::ErrorKind::device, on_one_line(message));
  };
  const WGPUDeviceDescriptor descriptor{
      .requiredLimits = &adapter.limits,
      .deviceLostCallbackInfo = {nullptr, WGPUCallbackMode_AllowSpontaneous, on_loss, this},
      .uncapturedErrorCallbackInfo = {nullptr, on_error, this}};
  // wgpu-native answers before it returns.
  wgpuAdapterRequestDevice(adapter.handle, &descriptor,
                           {nullptr, WGPUCallbackMode_AllowSpontaneous, on_device, this});
  check("open the device");
}

void Context::note_error(tl::ErrorKind kind, std::string message) {
  if (!error_.empty()) return;  // the later ones only follow from it
  error_kind_ = kind;
  error_ = std::move(message);
}

void Context::check(const char* purpose) {
  if (!loss_.empty() || !dropped_work_.empty()) {
    tl::fail(tl::ErrorKind::device,
             loss_.empty() ? "wgpu could not run some work, so no tensor on it can be trusted ("
                           : "the wgpu device is lost, and its tensors with it (",
             loss_.empty() ? dropped_work_ : loss_, "); a new registry can open it again");
  }
  if (!error_.empty())
    tl::fail(error_kind_, "wgpu cannot ", purpose, ": ", std::exchange(error_, ""));
}

void Context::check_vital() {
  if (dropped_work_.empty()) dropped_work_ = std::exchange(error_, "");
  check("run its work");
}

void Context::run_vital(const std::function<void()>& calls) {
  check_vital();
  if (!survive_abort(calls)) {
    // Only a device that is lost refuses even this.
    const WGPUBufferDescriptor descriptor{.usage = WGPUBufferUsage_CopyDst, .size = 4};
    error_.clear();
    survive_abort([&] { wgpuBufferRelease(wgpuDeviceCreateBuffer(device(), &descriptor)); });
    if (loss_.empty() && error_kind_ != tl::ErrorKind::memory) loss_ = error_;
    dropped_work_ = "wgpu-native gave up, and wrote why to standard error";
  }
  check_vital();
}

OwnedBuffer Context::make_buffer(std::uint64_t bytes, WGPUBufferUsage usage) {
  if (bytes > adapter_.largest_buffer()) {
    tl::fail(tl::ErrorKind::memory, "a tensor, or an op's working memory, of ", bytes,
             " bytes is over this wgpu adapter's limit of ", adapter_.largest_buffer(),
             "; split it");
  }
  const WGPUBufferDescriptor descriptor{.usage = usage, .size = (bytes + 3) / 4 * 4};
  OwnedBuffer buffer(wgpuDeviceCreateBuffer(device(), &descriptor));
  check("allocate a buffer");
  return buffer;
}

const Pipeline& Context::pipeline_for(const std::string& source, std::string_view bindings) {
  if (const auto known = pipelines_.find(source); known != pipelines_.end()) return known->second;
  if (bindings.size() > limits().maxStorageBuffersPerShaderStage) {
    tl::fail(tl::ErrorKind::device, "this wgpu adapter gives a kernel at most ",
             limits().maxStorageBuffersPerShaderStage, " tensors, and this one needs ",
             bindings.size(), "; run it without fusion");
  }
  std::vector<WGPUBindGroupLayoutEntry> entries;
  const auto add_entry = [&](WGPUBufferBindingType type) {
    entries.push_back({.binding = static_cast<std::uint32_t>(entries.size()),
                       .visibility = WGPUShaderStage_Compute,
                       .buffer = {.type = type}});
  };
  add_entry(WGPUBufferBindingType_Uniform);
  for (const char use : bindings) {
    add_entry(use == 'r' ? WGPUBufferBindingType_ReadOnlyStorage : WGPUBufferBindingType_Storage);
  }
  const WGPUBindGroupLayoutDescriptor group{.entryCount = entries.size(),
                                            .entries = entries.data()};
  Pipeline pipeline;
  pipeline.layout.reset(wgpuDeviceCreateBindGroupLayout(device(), &group));
  WGPUBindGroupLayout only_group = pipeline.layout.get();
  const WGPUPipelineLayoutDescriptor groups{.bindGroupLayoutCount = 1,
                                            .bindGroupLayouts = &only_group};
  const Owned<WGPUPipelineLayout, wgpuPipelineLayoutRelease> layout(
      wgpuDeviceCreatePipelineLayout(device(), &groups));

  const std::string code = source + wgsl::library();
  const WGPUShaderSourceWGSL text{.chain = {.sType = WGPUSType_ShaderSourceWGSL},
                                  .code = view_of(code)};
  const WGPUShaderModuleDescriptor shader{.nextInChain = &text.chain};
  const Owned<WGPUShaderModule, wgpuShaderModuleRelease> module(
      wgpuDeviceCreateShaderModule(device(), &shader));
  check("compile a kernel");
  const WGPUComputePipelineDescriptor whole{
      .layout = layout.get(), .compute = {.module = module.get(), .entryPoint = view_of("main")}};
  pipeline.handle.reset(wgpuDeviceCreateComputePipeline(device(), &whole));
  check("compile a kernel");
  return pipelines_.emplace(source, std::move(pipeline)).first->second;
}

}  // namespace tl_wgpu
