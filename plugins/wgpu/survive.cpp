#include "survive.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <wgpu.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>

namespace tl_wgpu {
namespace {

thread_local sigjmp_buf* way_out = nullptr;

/// Whether it is wgpu-native that called `abort`. A failed assertion in a driver, or a damaged
/// heap, is no lost device, and must still end the process.
bool is_wgpus_abort() {
  const auto library_of = [](const void* code) {
    Dl_info info{};
    return dladdr(code, &info) != 0 ? info.dli_fbase : nullptr;
  };
  const void* wgpu = library_of(reinterpret_cast<const void*>(&wgpuQueueSubmit));
  const void* abort_code = reinterpret_cast<const void*>(&std::abort);
  std::array<void*, 16> frames{};
  const int count = backtrace(frames.data(), frames.size());
  for (int i = 0; i + 1 < count; ++i) {
    Dl_info info{};
    // A return address may be just past the end of a function that never returns.
    if (dladdr(static_cast<char*>(frames[i]) - 1, &info) != 0 && info.dli_saddr == abort_code)
      return library_of(frames[i + 1]) == wgpu;
  }
  return false;
}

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
    if (way_out != nullptr && is_wgpus_abort()) siglongjmp(*way_out, 1);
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
