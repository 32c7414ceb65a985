#pragma once

// Where the profiler and the finite check meet the dispatcher.

#include <chrono>
#include <cstdint>

#include "accelerator.hpp"
#include "invocation.hpp"
#include "thread_state.hpp"
#include "tl/diagnostics.hpp"

namespace tl::core {

/// Under a profiler it waits for the device at both ends, or it would time only the launch.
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

inline bool checks_finite() { return this_thread.finite_checks > 0 && !this_thread.in_kernel; }

void check_outputs_finite(const Invocation& call);
void check_gradient_finite(const Invocation& call, std::size_t input, const Tensor& gradient,
                           const TensorList& upstream);
void check_narrowing_finite(const Tensor& result, const Tensor& sum);
void check_accumulation_finite(const Invocation& call, std::size_t input, const Tensor& sum,
                               const Tensor& earlier, const Tensor& added);

}  // namespace tl::core
