#include "thread_pool.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <cfenv>
#include <condition_variable>
#include <exception>
#include <thread>
#include <tuple>
#include <utility>

#include "tl/shape.hpp"

namespace tl::core {
namespace {

constexpr int max_threads = 1024;
/// Enough that a thread which starts late, or is interrupted, holds up little.
constexpr std::int64_t chunks_per_thread = 16;

thread_local bool inside_job = false;

/// Chunks that any thread may claim. The caller works too, and waits only for chunks that are under
/// way, so a busy or sleeping pool never delays it.
class Job {
 public:
  Job(std::int64_t count, std::int64_t grain, int threads, const ThreadPool::Body& body)
      : body_(body),
        count_(count),
        chunk_(divide_up(divide_up(count, grain), threads * chunks_per_thread) * grain),
        chunks_(static_cast<int>(divide_up(count, chunk_))),
        unfinished_(chunks_) {
    std::fegetenv(&environment_);
  }

  int chunks() const { return chunks_; }

  /// Under the caller's rounding and flush-to-zero modes, or results would depend on the thread.
  void help() {
    std::fenv_t own;
    std::fegetenv(&own);
    std::fesetenv(&environment_);
    work();
    std::fesetenv(&own);
  }

  void work() {
    const bool was_inside = std::exchange(inside_job, true);
    for (int index = next_++; index < chunks_; index = next_++) {
      run(index);
      if (--unfinished_ != 0) continue;
      const std::lock_guard lock(mutex_);
      finished_.notify_one();
    }
    inside_job = was_inside;
  }

  void wait() {
    // The last chunk usually ends sooner than a sleeping thread could be woken.
    const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
    while (unfinished_ != 0) {
      if (std::chrono::steady_clock::now() < patience) continue;
      std::unique_lock lock(mutex_);
      finished_.wait(lock, [&] { return unfinished_ == 0; });
    }
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  void run(int index) {
    try {
      if (!failed_) body_(index * chunk_, std::min(count_, (index + 1) * chunk_));
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  const ThreadPool::Body& body_;
  std::int64_t count_;
  std::int64_t chunk_;
  int chunks_;
  std::fenv_t environment_{};
  std::atomic<int> next_ = 0;
  std::atomic<int> unfinished_;
  std::mutex mutex_;
  std::condition_variable finished_;  // with MinGW, an atomic's own wait can miss its wake-up
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

}  // namespace

struct ThreadPool::Workers {
  explicit Workers(int count) : pool(static_cast<std::size_t>(count)) {}

  boost::asio::thread_pool pool;
  pid_t process = getpid();
};

ThreadPool::ThreadPool(int threads, External external)
    : threads_(threads), external_(std::move(external)) {
  if (threads < 0 || threads > max_threads) {
    fail(ErrorKind::argument, "the thread count must be from 0 to ", max_threads, "; got ",
         threads);
  }
  if (threads == 0) threads_ = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  threads_ = 1;
  external_ = nullptr;
  forget_parents_workers();
  workers_.reset();
}

bool ThreadPool::may_share() const { return threads_ > 1 && !inside_job; }

void ThreadPool::share(std::int64_t count, std::int64_t grain, const Body& body) {
  const auto job = std::make_shared<Job>(count, grain, threads_, body);
  const int useful = std::min(threads_, job->chunks());
  if (external_) {
    external_(useful, [job](int /*task*/) { job->help(); });
  } else {
    auto& pool = workers().pool;
    for (int i = 1; i < useful; ++i) boost::asio::post(pool, [job] { job->help(); });
  }
  job->work();
  job->wait();
}

ThreadPool::Workers& ThreadPool::workers() {
  const std::lock_guard lock(mutex_);
  forget_parents_workers();
  if (!workers_) workers_ = std::make_unique<Workers>(threads_ - 1);
  return *workers_;
}

/// After a fork their threads do not exist, so they can be neither used nor joined.
void ThreadPool::forget_parents_workers() {
  if (workers_ && workers_->process != getpid()) std::ignore = workers_.release();
}

}  // namespace tl::core
