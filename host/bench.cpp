#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "job.hpp"
#include "tl/diagnostics.hpp"

namespace tl::host {
namespace {

using Clock = std::chrono::steady_clock;
using Nanoseconds = std::chrono::duration<double, std::nano>;

constexpr std::size_t fewest_samples = 5;
/// Quick calls are timed in batches of this long, so that reading the clock does not count.
constexpr Nanoseconds batch_time = std::chrono::microseconds(50);
/// The same for the wait at the end of a batch.
constexpr Nanoseconds device_batch_time = std::chrono::milliseconds(10);

Nanoseconds time_per_call(Job& job, std::int64_t calls) {
  const auto start = Clock::now();
  for (std::int64_t i = 0; i < calls; ++i) job.run();
  job.synchronize();
  return Nanoseconds(Clock::now() - start) / calls;
}

std::vector<double> sample(Job& job, std::int64_t calls, double seconds, std::size_t at_least) {
  std::vector<double> samples;
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  while (samples.size() < at_least || Clock::now() < end) {
    samples.push_back(time_per_call(job, calls).count());
  }
  std::sort(samples.begin(), samples.end());
  return samples;
}

std::string readable(double nanoseconds) {
  if (nanoseconds < 1e3) return fmt::format("{:.0f} ns", nanoseconds);
  if (nanoseconds < 1e6) return fmt::format("{:.1f} us", nanoseconds / 1e3);
  return fmt::format("{:.2f} ms", nanoseconds / 1e6);
}

}  // namespace

void bench(const Registry& registry, const RunOptions& options, double seconds, bool json) {
  Job job(registry, options);
  // The first calls load plugins, start threads and fill the buffer cache.
  const Nanoseconds fastest(sample(job, 1, seconds / 5, 2).front());
  const Device device = registry.device(options.device);
  const auto calls =
      1 + static_cast<std::int64_t>((device == cpu ? batch_time : device_batch_time) / fastest);
  if (options.output) save(*options.output, job.run());

  std::optional<Profiler> profiler;
  if (options.profile) profiler.emplace();
  const std::vector<double> samples = sample(job, calls, seconds, fewest_samples);
  const auto percentile = [&](std::size_t percent) {
    return samples[(samples.size() - 1) * percent / 100];
  };
  const auto total = std::ssize(samples) * calls;
  if (json) {
    const nlohmann::ordered_json report{
        {"median_ns", percentile(50)},   {"p10_ns", percentile(10)},
        {"p90_ns", percentile(90)},      {"calls", total},
        {"threads", registry.threads()}, {"cpu", to_string(registry.instruction_set())},
        {"device", to_string(device)}};
    fmt::print("{}\n", report.dump(2));
  } else {
    fmt::print("median {} (10% {}, 90% {}) over {} calls; {}\n", readable(percentile(50)),
               readable(percentile(10)), readable(percentile(90)), total,
               device != cpu ? "device: " + to_string(device)
                             : fmt::format("threads: {}, cpu: {}", registry.threads(),
                                           to_string(registry.instruction_set())));
  }
  if (profiler) fmt::print(stderr, "{}", profiler->table());
}

}  // namespace tl::host
