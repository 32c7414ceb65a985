#pragma once

#include <cstdint>
#include <utility>

namespace tl {
class Profiler;
}

namespace tl::core {

class Backlog;
struct Op;
struct TapeData;

enum class Pass : std::uint8_t { forward, backward };

/// What surrounds the ops that one thread runs.
struct ThreadState {
  TapeData* tape = nullptr;      ///< the innermost that is recording
  bool paused = false;           ///< under no_grad or inside a kernel
  bool in_kernel = false;        ///< an op called here is part of another, for the diagnostics
  const Op* running = nullptr;   ///< the innermost op whose code this thread is in
  const char* plugin = nullptr;  ///< whose code that is: the op's, or one that adds a kernel to it
  Backlog* backlog = nullptr;    ///< the innermost
  Backlog* fusing = nullptr;     ///< the same, if it takes the ops that are called here
  bool infers_only = false;      ///< under a ShapesOnly
  int depth = 0;
  int open_tapes = 0;  ///< that need lineages, also those that no_grad hides
  int finite_checks = 0;
  Profiler* profiler = nullptr;
};

extern constinit thread_local ThreadState this_thread;

/// Sets a variable until the end of the scope.
template <class T>
class Setting {
 public:
  Setting(T& variable, T value) : variable_(variable), before_(std::exchange(variable, value)) {}
  ~Setting() { variable_ = before_; }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;

 private:
  T& variable_;
  T before_;
};

/// Around code that an op runs: what it calls is not recorded, watched or put off.
struct InsideKernel {
  Setting<TapeData*> tape{this_thread.tape, nullptr};
  Setting<bool> paused{this_thread.paused, true};
  Setting<bool> in_kernel{this_thread.in_kernel, true};
  Setting<Backlog*> fusing{this_thread.fusing, nullptr};
};

}  // namespace tl::core
