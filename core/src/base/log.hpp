#pragma once

#include <mutex>

#include "tl/options.hpp"

namespace tl::core {

/// One registry's log. spdlog's own registry and default logger are left to the embedder.
class Log {
 public:
  explicit Log(const RegistryOptions& options);
  void write(LogLevel level, std::string_view message) const;
  void close() { sink_ = nullptr; }

 private:
  LogLevel level_;
  decltype(RegistryOptions::log) sink_;
  mutable std::mutex mutex_;
};

}  // namespace tl::core
