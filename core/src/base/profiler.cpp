#include <fmt/format.h>

#include <algorithm>

#include "base/thread_state.hpp"
#include "tl/diagnostics.hpp"

namespace tl {

Profiler::Profiler() : outer_(std::exchange(core::this_thread.profiler, this)) {}

Profiler::~Profiler() { core::this_thread.profiler = outer_; }

void Profiler::add(const std::string& op, bool backward, std::chrono::nanoseconds time) {
  ProfileEntry& entry =
      entries_.try_emplace({op, backward}, ProfileEntry{op, backward}).first->second;
  ++entry.calls;
  entry.time += time;
  if (outer_ != nullptr) outer_->add(op, backward, time);
}

std::vector<ProfileEntry> Profiler::entries() const {
  std::vector<ProfileEntry> list;
  list.reserve(entries_.size());
  for (const auto& [key, entry] : entries_) list.push_back(entry);
  std::stable_sort(list.begin(), list.end(), [](auto& a, auto& b) { return a.time > b.time; });
  return list;
}

std::string Profiler::table() const {
  using Microseconds = std::chrono::duration<double, std::micro>;
  Microseconds total{};
  std::size_t width = 16;
  for (const auto& [key, entry] : entries_) {
    total += entry.time;
    width = std::max(width, entry.op.size());
  }
  std::string text = fmt::format("{:<{}} {:<8} {:>8} {:>12} {:>6}\n", "op", width, "pass", "calls",
                                 "time (us)", "share");
  for (const ProfileEntry& entry : entries()) {
    text += fmt::format("{:<{}} {:<8} {:>8} {:>12.1f} {:>5.0f}%\n", entry.op, width,
                        entry.backward ? "backward" : "forward", entry.calls,
                        Microseconds(entry.time).count(), 100 * (entry.time / total));
  }
  return text;
}

}  // namespace tl
