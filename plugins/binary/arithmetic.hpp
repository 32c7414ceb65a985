#pragma once

#include <tl/formula.hpp>

namespace binary {

struct Add {
  static constexpr tl::OpInfo info{"add", "a + b", tl::dtypes::numbers, tl::Gradient::unit_slope};

  auto operator()(auto a, auto b) const { return a + b; }
};

struct Sub {
  static constexpr tl::OpInfo info{"sub", "a - b", tl::dtypes::numbers,
                                   tl::Gradient::constant_slope};

  auto operator()(auto a, auto b) const { return a - b; }
};

struct Mul {
  static constexpr tl::OpInfo info{"mul", "a * b", tl::dtypes::numbers};

  auto operator()(auto a, auto b) const { return a * b; }
};

struct Div {
  static constexpr tl::OpInfo info{"div", "a / b; integers truncate", tl::dtypes::numbers};

  auto operator()(auto a, auto b) const { return a / b; }
};

struct Rem {
  static constexpr tl::OpInfo info{"rem", "the remainder of a / b, with a's sign",
                                   tl::dtypes::reals};

  auto operator()(auto a, auto b) const { return fmod(a, b); }
};

struct Pow {
  static constexpr tl::OpInfo info{"pow", "a to the power b", tl::dtypes::numbers};

  auto operator()(auto a, auto b) const { return pow(a, b); }
};

struct Fma {
  static constexpr tl::OpInfo info{"fma", "a * b + c, rounded once", tl::dtypes::numbers};

  auto operator()(auto a, auto b, auto c) const { return fma(a, b, c); }
};

}  // namespace binary
