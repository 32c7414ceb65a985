#pragma once

#include <tl/abi.h>

#include <string>

#include "tl/error.hpp"

namespace tl {

/// Where a tensor's elements are: a type, and which of the machine's devices of that type.
struct Device : tl_device {
  const char* name;  ///< without the index

  friend bool operator==(const Device& a, const Device& b) {
    return a.type == b.type && a.index == b.index;
  }
};

inline constexpr Device cpu{{TL_DEVICE_CPU, 0}, "cpu"};

/// "cpu", or as "cuda:0".
inline std::string to_string(const Device& device) {
  std::string text = device.name;
  return device == cpu ? text : text.append(":").append(std::to_string(device.index));
}

namespace detail {

inline Device find_device(const tl_host* host, const std::string& name) {
  tl_device found{};
  check(host, host->find_device(host, name.c_str(), &found));
  return {found, host->device_name(host, found)};
}

}  // namespace detail
}  // namespace tl
