#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tl/embedding_only.hpp"

namespace tl {

namespace core {
struct ThreadState;
}

struct ProfileEntry {
  std::string op;
  bool backward = false;
  std::int64_t calls = 0;
  std::chrono::nanoseconds time{};
};

/// While one lives, it times the ops that this thread runs, forward and backward.
class Profiler : detail::Pinned {
 public:
  Profiler();
  ~Profiler();

  /// The slowest first.
  std::vector<ProfileEntry> entries() const;
  std::string table() const;
  /// Adds one call, here and to any enclosing profiler. The registry does this for its ops.
  void add(const std::string& op, bool backward, std::chrono::nanoseconds time);

 private:
  Profiler* outer_;
  std::map<std::pair<std::string, bool>, ProfileEntry> entries_;
};

/// While one lives, an op on this thread whose result or gradient has a NaN or inf throws an Error
/// that shows the element and its operands.
class FiniteCheck : detail::Pinned {
 public:
  FiniteCheck();
  ~FiniteCheck();
};

/// Tells what the thread that made it is running, for a crash report. A signal handler may make
/// one, and may read one of any thread that is still alive.
class ThreadActivity {
 public:
  ThreadActivity();

  /// Each is empty if there is none. A plugin that is loading runs no op.
  std::string_view plugin() const;
  std::string_view op() const;

 private:
  const core::ThreadState* thread_;
};

}  // namespace tl
