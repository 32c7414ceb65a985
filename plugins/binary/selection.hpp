#pragma once

#include <tl/formula.hpp>

namespace binary {

/// These ops give one of their inputs, so a plain number must be a value of the tensor's dtype. A
/// float16 0.3 is then at the bound of `clip(x, hi=0.3)`, and not above it.
constexpr tl::OpInfo selecting(tl::OpInfo info) {
  info.rounds_numbers = true;
  return info;
}

struct Maximum {
  static constexpr tl::OpInfo info =
      selecting({"maximum", "the larger; NaN if either is", tl::dtypes::ordered});

  auto operator()(auto a, auto b) const { return max(a, b); }
};

struct Minimum {
  static constexpr tl::OpInfo info =
      selecting({"minimum", "the smaller; NaN if either is", tl::dtypes::ordered});

  auto operator()(auto a, auto b) const { return min(a, b); }
};

struct Where {
  static constexpr tl::OpInfo info = selecting(
      {"where", "a where cond is true, else b", tl::dtypes::all, tl::Gradient::constant_slope});
  static constexpr auto inputs = tl::inputs(tl::condition("cond"), "a", "b");

  auto operator()(auto cond, auto a, auto b) const { return select(cond, a, b); }
};

struct Clip {
  static constexpr tl::OpInfo info =
      selecting({"clip", "x, raised to lo and then lowered to hi", tl::dtypes::reals});
  static constexpr double unbounded = tl::math::infinity<double>;
  static constexpr auto inputs =
      tl::inputs("x", tl::optional("lo", -unbounded), tl::optional("hi", unbounded));

  auto operator()(auto x, auto lo, auto hi) const {
    const auto raised = select(x < lo || isnan(lo), lo, x);
    return select(raised > hi || isnan(hi), hi, raised);
  }
};

}  // namespace binary
