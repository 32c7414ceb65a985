#pragma once

#include <tl/formula.hpp>

namespace unary {

struct LogicalNot {
  static constexpr tl::OpInfo info{"logical_not", "whether x is zero", tl::dtypes::all};

  auto operator()(auto x) const { return x == 0; }
};

struct IsNan {
  static constexpr tl::OpInfo info{"isnan", "whether x is NaN", tl::dtypes::all};

  auto operator()(auto x) const { return isnan(x); }
};

struct IsFinite {
  static constexpr tl::OpInfo info{"isfinite", "whether x is neither infinite nor NaN",
                                   tl::dtypes::all};

  auto operator()(auto x) const { return isfinite(x); }
};

}  // namespace unary
