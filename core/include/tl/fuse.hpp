#pragma once

// Running neighbouring elementwise ops as one pass over memory. docs/fusion.md has the rules.

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "tl/embedding_only.hpp"

namespace tl {

namespace core {
class Backlog;
}

/// What the caller does with memory that it wrapped before a fused function, until that returns.
enum class WrappedMemory : std::uint8_t {
  stays_unchanged,
  may_change,  ///< so an op that reads it runs at once, or waits with a copy
};

/// While one lives, this thread's elementwise ops wait until their elements are needed, and then
/// run together. `fuse` is the usual way to make one.
class Fusion {
 public:
  explicit Fusion(WrappedMemory wrapped = WrappedMemory::stays_unchanged);
  /// Runs what `finish` has not, and keeps quiet about any failure.
  ~Fusion();
  Fusion(const Fusion&) = delete;
  Fusion& operator=(const Fusion&) = delete;

  /// Runs the ops that are waiting, unless this is inside another Fusion, which then takes them.
  void finish();

 private:
  std::unique_ptr<core::Backlog> backlog_;
};

namespace detail {

template <class Function>
struct Fused {
  mutable Function function;  // it may count its calls, or draw random numbers
  WrappedMemory wrapped;

  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    Fusion fusion(wrapped);
    if constexpr (std::is_void_v<std::invoke_result_t<Function&, Arguments...>>) {
      function(std::forward<Arguments>(arguments)...);
      fusion.finish();
    } else {
      auto result = function(std::forward<Arguments>(arguments)...);
      fusion.finish();
      return result;
    }
  }
};

}  // namespace detail

/// Makes a function that takes and gives what `function` does, with its elementwise ops fused,
/// forward and backward. Nothing is traced or cached: `function` runs on every call.
template <class Function>
auto fuse(Function function, WrappedMemory wrapped = WrappedMemory::stays_unchanged) {
  return detail::Fused<Function>{std::move(function), wrapped};
}

}  // namespace tl
