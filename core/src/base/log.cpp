#include "base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>

namespace tl::core {

Log::Log(const RegistryOptions& options) : level_(options.log_level), sink_(options.log) {
  if (sink_) return;
  spdlog::logger logger("tl", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger.set_pattern("%n: %l: %v");
  logger.set_level(spdlog::level::debug);
  sink_ = [logger](LogLevel level, std::string_view message) mutable {
    using enum spdlog::level::level_enum;
    logger.log(std::array{debug, info, warn, err}.at(static_cast<std::size_t>(level)), message);
  };
}

void Log::write(LogLevel level, std::string_view message) const try {
  if (level < level_ || !sink_) return;
  const std::lock_guard lock(mutex_);
  sink_(level, message);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a log must not fail the work
}

}  // namespace tl::core
