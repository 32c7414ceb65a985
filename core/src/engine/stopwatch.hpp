#pragma once

#include <chrono>

#include "tensor/accelerator.hpp"
#include "tl/diagnostics.hpp"

namespace tl::core {

/// Times work for this thread's Profiler, if it has one. It waits for the device at both ends, or
/// it would time only the launch.
class Stopwatch {
 public:
  explicit Stopwatch(const Accelerator* accelerator, bool is_wanted = !this_thread.in_kernel)
      : accelerator_(accelerator), profiler_(is_wanted ? this_thread.profiler : nullptr) {
    if (is_running()) start_ = now();
  }

  bool is_running() const { return profiler_ != nullptr; }
  void stop(const std::string& name, Pass pass) const {
    if (is_running()) profiler_->add(name, pass == Pass::backward, now() - start_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point now() const {
    if (accelerator_ != nullptr) accelerator_->synchronize();
    return Clock::now();
  }

  const Accelerator* accelerator_;
  Profiler* profiler_;
  Clock::time_point start_;
};

}  // namespace tl::core
