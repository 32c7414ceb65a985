#pragma once

// Where the profiler and the finite check meet the dispatcher.

#include <chrono>
#include <cstdint>

#include "accelerator.hpp"
#include "invocation.hpp"
#include "thread_state.hpp"
#include "tl/diagnostics.hpp"

namespace tl::core {

enum class Pass : std::uint8_t { forward, backward };

/// Under a profiler it waits for the device at both ends, or it would time only the launch.
class Stopwatch {
 public:
  Stopwatch(const Invocation& call, Pass pass)
      : call_(call),
        pass_(pass),
        profiler_(this_thread.in_kernel ? nullptr : this_thread.profiler) {
    if (profiler_ != nullptr) start_ = now();
  }

  void stop() const {
    if (profiler_ != nullptr) profiler_->add(call_.name(), pass_ == Pass::backward, now() - start_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point now() const {
    if (call_.accelerator != nullptr) call_.accelerator->synchronize();
    return Clock::now();
  }

  const Invocation& call_;
  Pass pass_;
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
