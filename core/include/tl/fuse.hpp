#pragma once

// Running neighbouring elementwise ops as one pass over memory. docs/fusion.md has the rules.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "tl/embedding_only.hpp"

namespace tl {

namespace core {
class LazyQueue;
}

/// What the caller does with memory that it wrapped before a fused function, until that returns.
enum class WrappedMemory : std::uint8_t {
  stays_unchanged,
  may_change,  ///< so an op that reads it runs at once, or waits with a copy
};

/// While one lives, this thread's elementwise ops wait until their elements are needed, and then
/// run together. `fuse` is the usual way to make one.
class Fusion : detail::Pinned {
 public:
  /// Gets the labels of the ops in each pass that has run.
  using PassObserver = std::function<void(const std::vector<std::size_t>& labels)>;

  explicit Fusion(WrappedMemory wrapped = WrappedMemory::stays_unchanged);
  /// For a caller that labels its ops. This one keeps them even inside another Fusion.
  explicit Fusion(PassObserver on_pass);
  /// Runs what `finish` has not, and keeps quiet about any failure.
  ~Fusion();

  /// Runs the ops that are pending, unless this is inside another Fusion, which then takes them.
  void finish();
  /// Labels the ops that are called from now on.
  void set_label(std::size_t label);
  /// The label of the op whose pass has failed in this thread's innermost Fusion, if one has.
  static std::optional<std::size_t> failed_label();

 private:
  std::unique_ptr<core::LazyQueue> queue_;
};

/// While one lives, this thread's ops run at once, even inside a Fusion.
class NoFusion : detail::Pinned {
 public:
  NoFusion();
  ~NoFusion();

 private:
  core::LazyQueue* hidden_;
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
