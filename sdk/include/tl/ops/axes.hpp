#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>

#include "tl/value.hpp"

namespace tl {

/// Not a float or a bool, so that `max(x, 0.0)` and `sum(x, true)` do not compile.
template <class T>
concept WholeNumber = std::integral<T> && !std::same_as<T, bool>;

/// One axis. A negative one counts from the end.
struct Axis {
  Axis(WholeNumber auto axis) : number(static_cast<std::int64_t>(axis)) {}
  std::int64_t number;
};

/// The axes that an op works on: `1`, `{0, 2}`, `{}` for none, or `tl::all_axes`.
struct Axes {
  Axes(std::nullopt_t all) : value(all) {}
  Axes(WholeNumber auto axis) : value(Shape{static_cast<std::int64_t>(axis)}) {}
  Axes(std::initializer_list<std::int64_t> axes) : value(axes) {}
  Axes(Shape axes) : value(std::move(axes)) {}
  Value value;
};
inline constexpr std::nullopt_t all_axes = std::nullopt;

}  // namespace tl
