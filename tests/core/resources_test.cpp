// The buffer cache, the thread pool and the log.

#include <spdlog/spdlog.h>

#ifdef __linux__
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <atomic>
#include <cfenv>
#include <thread>

#include "support.hpp"

namespace test {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

/// Runs one task on each of two threads, and fails by hanging if there is no second thread.
void on_two_threads(const tl::Registry& registry, const std::function<void()>& task) {
  std::atomic<int> arrived = 0;
  tl::parallel_for(registry.host(), 2, 1, [&](std::int64_t, std::int64_t) {
    for (++arrived; arrived < 2;) std::this_thread::yield();
    task();
  });
}

TEST_CASE("large buffers are reused, up to the cap") {
  const tl::Registry registry({.cache_bytes = 3 * mebibyte});
  const auto make = [&](std::int64_t bytes) {
    return registry.uninitialized({bytes}, DType::uint8);
  };
  const void* first = make(mebibyte).bytes();
  CHECK(registry.cached_bytes() == mebibyte);
  CHECK(make(mebibyte - 100).bytes() == first);
  make(4 * mebibyte);
  CHECK(registry.cached_bytes() == mebibyte);
  make(5 * mebibyte / 2);
  CHECK(registry.cached_bytes() == 5 * mebibyte / 2);
}

TEST_CASE("parallel_for covers its range once, from multiples of the grain") {
  std::vector<std::atomic<int>> visits(10007);
  std::atomic<bool> aligned = true;
  tl::parallel_for(standard().host(), std::ssize(visits), 7,
                   [&](std::int64_t begin, std::int64_t end) {
                     if (begin % 7 != 0) aligned = false;
                     for (; begin < end; ++begin) ++visits[begin];
                   });
  CHECK(aligned);
  CHECK(std::count(visits.begin(), visits.end(), 1) == 10007);
}

TEST_CASE("a nested parallel_for runs on its caller's thread") {
  std::atomic<int> calls = 0;
  on_two_threads(standard(), [&] {
    const auto outer = std::this_thread::get_id();
    tl::parallel_for(standard().host(), 1000, 1,
                     [&](auto, auto) { calls += std::this_thread::get_id() == outer ? 1 : 100; });
  });
  CHECK(calls == 2);
}

TEST_CASE("a worker that is about to sleep misses no job") {
  std::atomic<int> tasks = 0;
  const tl::Registry registry({.threads = 2});
  for (int pause = 0; pause < 400; ++pause) {
    const auto end =
        std::chrono::steady_clock::now() + std::chrono::nanoseconds(190'000 + 50 * pause);
    while (std::chrono::steady_clock::now() < end) std::this_thread::yield();
    on_two_threads(registry, [&] { ++tasks; });
  }
  CHECK(tasks == 800);
}

TEST_CASE("an error on a worker reaches the caller") {
  const auto caller = std::this_thread::get_id();
  CHECK_REFUSED(value, "from a worker", on_two_threads(standard(), [&] {
                  if (std::this_thread::get_id() != caller)
                    tl::fail(ErrorKind::value, "from a worker");
                }));
}

TEST_CASE("workers take the caller's floating-point modes") {
  on_two_threads(standard(), [] {});
  std::atomic<int> rounding_up = 0;
  std::fesetround(FE_UPWARD);
  on_two_threads(standard(), [&] { rounding_up += std::fegetround() == FE_UPWARD; });
  std::fesetround(FE_TONEAREST);
  CHECK(rounding_up == 2);
}

#ifdef __linux__
TEST_CASE("one thread, or the embedder's pool, starts none") {
  const auto before = thread_count();
  int tasks = 0;
  const auto own_pool = [&](int count, const std::function<void(int)>& task) {
    for (tasks = 0; tasks < count; ++tasks) task(tasks);
  };
  const tl::Registry alone({.threads = 1});
  const tl::Registry lent({.threads = 4, .parallel_for = own_pool});
  CHECK(alone.ones({mebibyte}).span<float>().size() == mebibyte);
  CHECK(lent.ones({mebibyte}).to_vector<float>().back() == 1);
  CHECK(tasks == 4);
  CHECK(thread_count() <= before);
  CHECK_REFUSED(argument, "thread count", tl::Registry({.threads = -1}));
}

TEST_CASE("the pool works in a forked child") {
  const tl::Registry registry({.threads = 2});
  on_two_threads(registry, [] {});
  // The worker frees its job after the caller returns, and a sanitizer's malloc is not fork-safe.
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    on_two_threads(registry, [] {});
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}
#endif

TEST_CASE("the log is quiet by default, and leaves spdlog's own state alone") {
  const auto default_logger = spdlog::default_logger();
  std::vector<std::string> lines;
  const auto collect = [&](tl::LogLevel, std::string_view line) { lines.emplace_back(line); };
  tl::Registry::with_standard_ops({.log = collect}).call("relu", {1});
  CHECK(lines.empty());
  tl::Registry::with_standard_ops({.log = collect, .log_level = tl::LogLevel::info})
      .call("relu", {1});
  REQUIRE(lines.size() == 1);
  CHECK(lines[0].starts_with("loaded "));
  CHECK(spdlog::default_logger() == default_logger);
  CHECK(spdlog::get("tl") == nullptr);
}

TEST_CASE("the cache can be emptied, and its limit changed") {
  tl::Registry registry;
  const auto fill = [&] { Tensors{registry.zeros({1 << 18}), registry.zeros({1 << 18})}; };
  fill();
  CHECK(registry.cached_bytes() == 2 << 20);
  registry.empty_cache();
  CHECK(registry.cached_bytes() == 0);
  fill();
  registry.set_cache_limit(1 << 20);
  CHECK(registry.cached_bytes() == 1 << 20);
  fill();
  CHECK(registry.cached_bytes() == 1 << 20);
}

}  // namespace
}  // namespace test
