#pragma once

#include <tl/abi.h>

#include <cstdint>

#include "tl/error.hpp"

namespace tl {

/// About this many cheap elements repay waking another thread.
inline constexpr std::int64_t parallel_grain = 32768;

/// Calls `body(begin, end)` on the registry's threads, over ranges that cover [0, count) and start
/// at multiples of `grain`. An exception from the body comes back as an Error.
template <class Body>
void parallel_for(const tl_host* host, std::int64_t count, std::int64_t grain, const Body& body) {
  struct Job {
    const tl_host* host;
    const Body& body;
  } job{host, body};
  const tl_task_fn task = [](void* data, std::int64_t begin, std::int64_t end) {
    const Job& running = *static_cast<const Job*>(data);
    return detail::guard(running.host, [&] { running.body(begin, end); });
  };
  detail::check(host, host->parallel_for(host, count, grain, task, &job));
}

}  // namespace tl
