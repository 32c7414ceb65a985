#pragma once

// Where the profiler and the finite check meet the dispatcher.

#include <chrono>
#include <cstdint>

#include "invocation.hpp"
#include "thread_state.hpp"
#include "tl/diagnostics.hpp"

namespace tl::core {

enum class Pass : std::uint8_t { forward, backward };

class Stopwatch {
 public:
  Stopwatch(const Invocation& call, Pass pass)
      : call_(call),
        pass_(pass),
        profiler_(this_thread.in_kernel ? nullptr : this_thread.profiler) {
    if (profiler_ != nullptr) start_ = Clock::now();
  }
  ~Stopwatch() {
    if (profiler_ != nullptr)
      profiler_->add(call_.name(), pass_ == Pass::backward, Clock::now() - start_);
  }
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;

 private:
  using Clock = std::chrono::steady_clock;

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
