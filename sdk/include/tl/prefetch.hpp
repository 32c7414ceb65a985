#pragma once

#include <cstdint>

namespace tl::detail {

enum class CacheLevel { first = 3, second = 2 };  // as __builtin_prefetch numbers them

/// Asks for `bytes` from `start`, which need not be readable. Unless it is inlined, g++ may take it
/// for a function with no effect.
template <CacheLevel Level = CacheLevel::first>
[[gnu::always_inline]] inline void prefetch(const void* start, std::int64_t bytes) {
  constexpr std::int64_t line = 64;
  for (std::int64_t at = 0; at < bytes; at += line)
    __builtin_prefetch(static_cast<const char*>(start) + at, 0, static_cast<int>(Level));
}

}  // namespace tl::detail
