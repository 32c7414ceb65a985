#include "base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <mutex>

namespace tl::core {
namespace {

constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                            spdlog::level::err, spdlog::level::off};

class CallbackSink : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit CallbackSink(decltype(RegistryOptions::log) callback) : callback_(std::move(callback)) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    const auto index = std::find(levels.begin(), levels.end(), message.level) - levels.begin();
    callback_(static_cast<LogLevel>(index), {message.payload.data(), message.payload.size()});
  }
  void flush_() override {}

  decltype(RegistryOptions::log) callback_;
};

spdlog::sink_ptr make_sink(const RegistryOptions& options) {
  if (options.log) return std::make_shared<CallbackSink>(options.log);
  return std::make_shared<spdlog::sinks::stderr_sink_mt>();
}

}  // namespace

Log::Log(const RegistryOptions& options)
    : logger_(std::make_shared<spdlog::logger>("tl", make_sink(options))) {
  logger_->set_pattern("%n: %l: %v");
  logger_->set_level(levels.at(static_cast<std::size_t>(options.log_level)));
}

void Log::write(LogLevel level, std::string_view message) const {
  if (!logger_) return;
  logger_->log(levels.at(static_cast<std::size_t>(level)),
               spdlog::string_view_t(message.data(), message.size()));
}

}  // namespace tl::core
