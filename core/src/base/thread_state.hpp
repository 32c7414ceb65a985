#pragma once

#include <cstdint>
#include <utility>

#include "tl/embedding_only.hpp"

namespace tl {
class Profiler;
}

namespace tl::core {

class CallFrame;
class Executor;
class LazyQueue;
struct Op;
struct TapeData;

enum class Pass : std::uint8_t { forward, backward };

/// What cannot be passed as an argument.
struct ThreadState {
  // The scopes that the program has opened around its calls.
  TapeData* tape = nullptr;     ///< the innermost tape that is recording
  LazyQueue* fusion = nullptr;  ///< the queue of the innermost Fusion
  Profiler* profiler = nullptr;
  int finite_checks = 0;
  int open_tapes = 0;    ///< those that need lineages, including any that no_grad hides
  bool no_grad = false;  ///< also set inside a kernel

  // The call in progress. The C ABI does not hand it to the host services that a plugin uses.
  bool in_kernel = false;  ///< diagnostics count an op called here as part of its caller
  bool has_error = false;  ///< whether a host service has failed since a plugin was last called
  Executor* executor = nullptr;      ///< null for the registry's own stream and memory
  const CallFrame* frame = nullptr;  ///< the innermost call of an op
  const Op* running = nullptr;       ///< the op whose code this thread is in
  const char* plugin = nullptr;      ///< the plugin that has that code
};

extern constinit thread_local ThreadState this_thread;

/// Sets a variable until the end of the scope.
template <class T>
class ScopedValue : detail::Pinned {
 public:
  ScopedValue(T& variable, T value)
      : variable_(variable), before_(std::exchange(variable, value)) {}
  ~ScopedValue() { variable_ = before_; }

 private:
  T& variable_;
  T before_;
};

/// Surrounds a plugin's code, so that the ops which it calls are not recorded, timed or deferred.
struct InsideKernel {
  ScopedValue<TapeData*> tape{this_thread.tape, nullptr};
  ScopedValue<LazyQueue*> fusion{this_thread.fusion, nullptr};
  ScopedValue<bool> no_grad{this_thread.no_grad, true};
  ScopedValue<bool> in_kernel{this_thread.in_kernel, true};
};

}  // namespace tl::core
