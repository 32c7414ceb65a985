#pragma once

#include <functional>
#include <string>
#include <tl/error.hpp>
#include <unordered_map>

#include "adapters.hpp"
#include "survive.hpp"

namespace tl_wgpu {

struct Pipeline {
  Owned<WGPUBindGroupLayout, wgpuBindGroupLayoutRelease> layout;
  Owned<WGPUComputePipeline, wgpuComputePipelineRelease> handle;
};

/// A WebGPU device, what is made on it, and its errors as exceptions. For one thread at a time.
class Context {
 public:
  explicit Context(const Adapter& adapter);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  WGPUDevice device() const { return device_.get(); }
  const WGPULimits& limits() const { return adapter_.limits; }

  OwnedBuffer make_buffer(std::uint64_t bytes, WGPUBufferUsage usage);
  /// Binding 0 is the arguments. `bindings` has an 'r' or a 'w' for each storage buffer after it.
  const Pipeline& pipeline_for(const std::string& source, std::string_view bindings);

  /// Throws if a call since the last check has failed, or if the device is lost.
  void check(const char* purpose);
  /// These two are for calls whose failure means that work is lost. No result can be trusted after
  /// that, so every later check fails too.
  void check_vital();
  void run_vital(const std::function<void()>& calls);

 private:
  void note_error(tl::ErrorKind kind, std::string message);

  const Adapter& adapter_;
  std::string error_;
  tl::ErrorKind error_kind_ = tl::ErrorKind::device;
  std::string loss_;
  std::string dropped_work_;
  std::unique_ptr<WGPUDeviceImpl, SurvivingReleaser<wgpuDeviceRelease>> device_;
  std::unordered_map<std::string, Pipeline> pipelines_;
};

}  // namespace tl_wgpu
