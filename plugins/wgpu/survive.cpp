#include "survive.hpp"

#include <csetjmp>
#include <csignal>
#include <mutex>
#include <thread>

namespace tl_wgpu {
namespace {

thread_local sigjmp_buf* way_out = nullptr;

/// Takes SIGABRT from the program for as long as any of these lives.
class AbortHandler {
 public:
  AbortHandler() {
    const std::lock_guard lock(mutex_);
    struct sigaction ours{};
    ours.sa_handler = handle;
    if (users_++ == 0) sigaction(SIGABRT, &ours, &programs_);
  }
  ~AbortHandler() {
    const std::lock_guard lock(mutex_);
    if (--users_ == 0) sigaction(SIGABRT, &programs_, nullptr);
  }
  AbortHandler(const AbortHandler&) = delete;
  AbortHandler& operator=(const AbortHandler&) = delete;

 private:
  static void handle(int number) {
    if (way_out != nullptr) siglongjmp(*way_out, 1);
    sigaction(number, &programs_, nullptr);
    std::raise(number);
  }

  static inline std::mutex mutex_;
  static inline int users_ = 0;
  static inline struct sigaction programs_;
};

}  // namespace

bool survive_abort(const std::function<void()>& call) {
  const AbortHandler handler;
  bool has_returned = false;
  // On a thread of its own, since Rust would hold that one to be panicking ever after.
  std::thread([&] {
    sigjmp_buf here;
    if (sigsetjmp(here, 1) == 0) {
      way_out = &here;
      call();
      has_returned = true;
    }
    way_out = nullptr;
  }).join();
  return has_returned;
}

}  // namespace tl_wgpu
