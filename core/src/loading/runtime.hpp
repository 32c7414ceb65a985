#pragma once

#include <optional>

#include "base/host.hpp"
#include "loading/catalog.hpp"
#include "loading/devices.hpp"

namespace tl::core {

/// All that a Registry owns. Tensors keep it alive and ops may hold tensors, so the Registry breaks
/// that cycle by closing it. What then remains is just enough to read and free tensors.
class Runtime : public Host {
 public:
  Runtime(const tl_host& services, const RegistryOptions& options)
      : Host(services, options),
        devices(*this, options.cache_bytes),
        catalog_(std::in_place, *this) {}

  static Runtime& of(const tl_host* host) { return static_cast<Runtime&>(Host::of(host)); }

  void close() {
    is_open = false;
    catalog_.reset();
    pool.stop();
    devices.set_cache_limit(0);
    logger.close();
  }

  Catalog& catalog() {
    require_open();
    return *catalog_;  // NOLINT(bugprone-unchecked-optional-access): it is there while open
  }

  Devices devices;

 private:
  std::optional<Catalog> catalog_;
};

}  // namespace tl::core
