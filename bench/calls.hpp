#pragma once

// What calls.cpp and torch_calls.cpp share.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

inline constexpr int chain_length = 200;

/// Prints the name, the median nanoseconds of a call, and a number by which results are compared.
template <class Call>
void report(const char* name, int calls_per_batch, const Call& call, double result) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  for (const auto end = Clock::now() + std::chrono::milliseconds(400); Clock::now() < end;) {
    const auto start = Clock::now();
    for (int i = 0; i < calls_per_batch; ++i) call();
    times.push_back(std::chrono::duration<double, std::nano>(Clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  std::printf("%s %.1f %.9g\n", name, times[times.size() / 2] / calls_per_batch, result);
}
