#pragma once

#include "device/report.cuh"
#include "launch.cuh"
#include "windows.hpp"

namespace tl_cuda {

using gpu::window_axis;
using gpu::WindowAxis;

/// The windows' starts, read from indices of any integer dtype.
class StartReader {
 public:
  /// `dense_indices` comes from `gpu::arrange_starts`, and must outlive the launch's call.
  StartReader(const tl::Tensor& dense_indices, const indexing::Windows& windows, Starts rule,
              FaultSite site = {})
      : numbers_(dense_indices.device_bytes()),
        dtype_(dense_indices.dtype()),
        vector_length_(static_cast<int>(windows.start_axes.size())),
        rule_(rule),
        site_(site) {}

  __device__ std::int64_t start(std::int64_t window, const WindowAxis& along) const {
    if (along.start_number < 0) return 0;
    const std::int64_t given = number(window * vector_length_ + along.start_number);
    if (rule_ == Starts::clamped)
      return minimum(maximum(given, std::int64_t{0}), along.extent - along.size);
    // A window that is wholly outside stays so, but near enough that no offset overflows.
    if (rule_ == Starts::dropped) return minimum(maximum(given, -along.size), along.extent);
    if (given >= -along.extent && given < along.extent)
      return given < 0 ? given + along.extent : given;
    if (site_.fault != nullptr) report(site_, given, along.axis, along.extent);
    return 0;
  }

 private:
  template <class T>
  __device__ std::int64_t number_as(std::int64_t i) const {
    return static_cast<const T*>(numbers_)[i];
  }

  __device__ std::int64_t number(std::int64_t i) const {
    switch (dtype_) {
      case tl::DType::int8:
        return number_as<std::int8_t>(i);
      case tl::DType::int16:
        return number_as<std::int16_t>(i);
      case tl::DType::int32:
        return number_as<std::int32_t>(i);
      case tl::DType::uint8:
        return number_as<std::uint8_t>(i);
      case tl::DType::uint16:
        return number_as<std::uint16_t>(i);
      case tl::DType::uint32:
        return number_as<std::uint32_t>(i);
      default:
        const std::int64_t wide = number_as<std::int64_t>(i);
        return dtype_ == tl::DType::uint64 && wide < 0 ? INT64_MAX : wide;
    }
  }

  const void* numbers_;
  tl::DType dtype_;
  int vector_length_;
  Starts rule_;
  FaultSite site_;
};

}  // namespace tl_cuda
