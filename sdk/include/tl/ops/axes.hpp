#pragma once

#include <initializer_list>
#include <optional>

#include "tl/value.hpp"

namespace tl {

/// The axes that an op works on: `1`, `{0, 2}`, `{}` for none, or `tl::all_axes`.
struct Axes {
  Axes(std::nullopt_t all) : value(all) {}
  Axes(std::int64_t axis) : value(Shape{axis}) {}
  Axes(std::initializer_list<std::int64_t> axes) : value(axes) {}
  Axes(Shape axes) : value(std::move(axes)) {}
  Value value;
};
inline constexpr std::nullopt_t all_axes = std::nullopt;

}  // namespace tl
