#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

namespace tl::core {

class ThreadPool {
 public:
  using External = std::function<void(int, const std::function<void(int)>&)>;
  using Body = std::function<void(std::int64_t, std::int64_t)>;

  ThreadPool(int threads, External external);
  ~ThreadPool();

  int threads() const { return threads_; }
  /// From here on all work runs on the caller's thread.
  void stop();

  /// Calls `body(begin, end)` over [0, count), in ranges that start at multiples of `grain`.
  template <class Function>
  void parallel_for(std::int64_t count, std::int64_t grain, const Function& body) {
    if (count > grain && may_share()) {
      share(count, grain, std::cref(body));
    } else if (count > 0) {
      body(0, count);
    }
  }

 private:
  class Workers;

  bool may_share() const;
  void share(std::int64_t count, std::int64_t grain, const Body& body);
  Workers& workers();
  void forget_parents_workers();

  int threads_;
  External external_;
  std::mutex mutex_;
  std::unique_ptr<Workers> workers_;  // started by the first job that is worth sharing
};

}  // namespace tl::core
