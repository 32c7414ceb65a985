#pragma once

#include <memory>
#include <string_view>

#include "tl/options.hpp"

namespace spdlog {
class logger;
}

namespace tl::core {

/// One registry's log. spdlog's own registry and default logger are left to the embedder.
class Log {
 public:
  explicit Log(const RegistryOptions& options);
  void write(LogLevel level, std::string_view message) const;
  void close() { logger_.reset(); }

 private:
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace tl::core
