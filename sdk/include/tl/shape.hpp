#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "tl/error.hpp"

namespace tl {

using Shape = std::vector<std::int64_t>;

/// A borrowed shape or list of strides. Keep a `Shape` to outlive what it came from.
class Dims : public std::span<const std::int64_t> {
 public:
  Dims() = default;
  Dims(const std::int64_t* first, std::size_t count) : span(first, count) {}
  Dims(span list) : span(list) {}
  Dims(const Shape& shape) : span(shape) {}
  Dims(std::initializer_list<std::int64_t> list) : span(list.begin(), list.size()) {}

  operator Shape() const { return {begin(), end()}; }
  std::int32_t rank() const { return static_cast<std::int32_t>(size()); }
  friend bool operator==(Dims a, Dims b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }
};

/// As Python writes a tuple: "()", "(3,)", "(2, 3)".
inline std::string to_string(Dims dims) {
  std::string text;
  for (const std::int64_t extent : dims)
    text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "(" + text + (dims.size() == 1 ? ",)" : ")");
}

inline std::int64_t element_count(Dims shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>());
}

inline Shape row_major_strides(Dims shape) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), std::int64_t{1},
                      std::multiplies<>());
  return strides;
}

/// For a positive divisor, and a dividend of 0 or more.
constexpr std::int64_t divide_up(std::int64_t dividend, std::int64_t divisor) {
  return dividend / divisor + (dividend % divisor != 0 ? 1 : 0);
}

/// An axis counted from the start; negative ones count from the end.
inline std::size_t resolve_axis(std::int64_t axis, std::int64_t rank, const char* of = "a tensor") {
  if (axis < -rank || axis >= rank) {
    fail(ErrorKind::axis, "axis ", axis, " is out of range for ", of, " of rank ", rank);
  }
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

/// For each axis, whether `axes` names it.
inline std::vector<bool> resolve_axes(Dims axes, std::int64_t rank) {
  std::vector<bool> named(static_cast<std::size_t>(rank));
  for (const std::int64_t axis : axes) {
    const std::size_t index = resolve_axis(axis, rank);
    if (named[index]) fail(ErrorKind::axis, "axis ", index, " is repeated in ", axes);
    named[index] = true;
  }
  return named;
}

/// The same axes in the same order, each counted from the start.
inline Shape resolve_axis_list(Dims axes, std::int64_t rank) {
  resolve_axes(axes, rank);
  Shape list = axes;
  for (std::int64_t& axis : list) axis += axis < 0 ? rank : 0;
  return list;
}

/// The axes that `axes` does not name, in order.
inline Shape other_axes(Dims axes, std::int64_t rank) {
  const std::vector<bool> named = resolve_axes(axes, rank);
  Shape rest;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    if (!named[axis]) rest.push_back(axis);
  }
  return rest;
}

/// The extents or strides of some axes, each counted from the start.
inline Shape pick_axes(Dims values, Dims axes) {
  Shape picked(axes.size());
  std::transform(axes.begin(), axes.end(), picked.begin(), [&](auto axis) { return values[axis]; });
  return picked;
}

}  // namespace tl
