#include "base/thread_pool.hpp"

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
#include <vector>

#include "base/cores.hpp"
#include "tl/shape.hpp"

namespace tl::core {
namespace {

constexpr int max_threads = 1024;
/// Enough that a thread which starts late, or is interrupted, holds up little.
constexpr std::int64_t chunks_per_thread = 16;

thread_local bool inside_job = false;

using Clock = std::chrono::steady_clock;
/// How long a thread looks for more work before it sleeps. Waking it takes longer than many ops.
constexpr auto patience = std::chrono::microseconds(200);

}  // namespace

/// Chunks that any thread may claim. The caller works too, and waits only for chunks that are under
/// way, so a busy or sleeping pool never delays it.
class Job {
 public:
  Job(std::int64_t count, std::int64_t grain, int threads, const ThreadPool::Body& body)
      : body_(body),
        count_(count),
        chunk_(divide_up(divide_up(count, grain), threads * chunks_per_thread) * grain),
        chunks_(static_cast<int>(divide_up(count, chunk_))),
        shares_(std::min(threads, chunks_)),
        unfinished_(chunks_) {
    std::fegetenv(&environment_);
  }

  int threads() const { return static_cast<int>(shares_.size()); }

  /// Under the caller's rounding and flush-to-zero modes, or results would depend on the thread.
  void help() {
    std::fenv_t own;
    std::fegetenv(&own);
    std::fesetenv(&environment_);
    work(++helpers_);
    std::fesetenv(&own);
  }

  /// Each thread starts on a share of its own, which its cache may hold from the op before.
  void work(int first_share) {
    const bool was_inside = std::exchange(inside_job, true);
    int done = 0;
    for (int turn = 0; turn < threads(); ++turn) {
      const int share = (first_share + turn) % threads();
      const int begin = chunks_ * share / threads();
      const int end = chunks_ * (share + 1) / threads();
      for (int index; (index = begin + shares_[share].claimed++) < end; ++done) run(index);
    }
    inside_job = was_inside;
    if (done == 0 || unfinished_.fetch_sub(done) != done) return;
    const std::lock_guard lock(mutex_);
    finished_.notify_one();
  }

  void wait() {
    // The last chunk usually ends sooner than a sleeping thread could be woken.
    const auto deadline = Clock::now() + patience;
    while (unfinished_ != 0) {
      if (Clock::now() < deadline) continue;
      std::unique_lock lock(mutex_);
      finished_.wait(lock, [&] { return unfinished_ == 0; });
    }
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  struct alignas(64) Share {
    std::atomic<int> claimed = 0;
  };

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
  std::vector<Share> shares_;
  std::fenv_t environment_{};
  std::atomic<int> helpers_ = 0;
  std::atomic<int> unfinished_;
  std::mutex mutex_;
  std::condition_variable finished_;  // with MinGW, an atomic's own wait can miss its wake-up
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

class ThreadPool::Workers {
 public:
  explicit Workers(int count) : pool_(static_cast<std::size_t>(count)) {}

  void offer(std::shared_ptr<Job> job) {
    const int wanted = job->threads() - 1;
    std::unique_lock lock(mutex_);
    latest_.swap(job);
    const int sleepers = std::max(0, wanted - awake_);
    awake_ += sleepers;
    ++offers_;
    lock.unlock();
    for (int i = 0; i < sleepers; ++i) boost::asio::post(pool_, [this] { serve(); });
  }

  const pid_t process = getpid();

 private:
  void serve() {
    for (std::uint64_t seen = 0;;) {
      const auto deadline = Clock::now() + patience;
      while (offers_ == seen && Clock::now() < deadline) std::this_thread::yield();
      std::unique_lock lock(mutex_, std::defer_lock);
      while (!lock.try_lock()) std::this_thread::yield();  // the offer ends sooner than a sleep
      if (offers_ == seen) {
        --awake_;
        return;
      }
      seen = offers_;
      const std::shared_ptr<Job> job = latest_;
      lock.unlock();
      job->help();
    }
  }

  std::mutex mutex_;
  std::shared_ptr<Job> latest_;
  std::atomic<std::uint64_t> offers_ = 0;
  int awake_ = 0;
  boost::asio::thread_pool pool_;  // last, so that its threads end first
};

ThreadPool::ThreadPool(int threads, External external)
    : threads_(threads), external_(std::move(external)) {
  if (threads < 0 || threads > max_threads) {
    fail(ErrorKind::argument, "the thread count must be from 0 to ", max_threads, "; got ",
         threads);
  }
  // Another pool's threads have masks of their own. OpenMP may have pinned this one to one core.
  if (threads == 0)
    threads_ = std::clamp<int>(external_ ? std::thread::hardware_concurrency() : usable_cores(), 1,
                               max_threads);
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
  if (external_) {
    external_(job->threads(), [job](int /*task*/) { job->help(); });
  } else {
    workers().offer(job);
  }
  job->work(0);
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
