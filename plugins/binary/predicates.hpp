#pragma once

#include <tl/formula.hpp>

namespace binary {

struct Equal {
  static constexpr tl::OpInfo info{"equal", "a == b", tl::dtypes::all};

  auto operator()(auto a, auto b) const { return a == b; }
};

struct NotEqual {
  static constexpr tl::OpInfo info{"not_equal", "a != b", tl::dtypes::all};

  auto operator()(auto a, auto b) const { return a != b; }
};

struct Less {
  static constexpr tl::OpInfo info{"less", "a < b", tl::dtypes::ordered};

  auto operator()(auto a, auto b) const { return a < b; }
};

struct LessEqual {
  static constexpr tl::OpInfo info{"less_equal", "a <= b", tl::dtypes::ordered};

  auto operator()(auto a, auto b) const { return a <= b; }
};

struct Greater {
  static constexpr tl::OpInfo info{"greater", "a > b", tl::dtypes::ordered};

  auto operator()(auto a, auto b) const { return a > b; }
};

struct GreaterEqual {
  static constexpr tl::OpInfo info{"greater_equal", "a >= b", tl::dtypes::ordered};

  auto operator()(auto a, auto b) const { return a >= b; }
};

struct LogicalAnd {
  static constexpr tl::OpInfo info{"logical_and", "whether both are not zero", tl::dtypes::all};

  auto operator()(auto a, auto b) const { return a != 0 && b != 0; }
};

struct LogicalOr {
  static constexpr tl::OpInfo info{"logical_or", "whether either is not zero", tl::dtypes::all};

  auto operator()(auto a, auto b) const { return a != 0 || b != 0; }
};

}  // namespace binary
