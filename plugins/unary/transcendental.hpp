#pragma once

#include <tl/formula.hpp>

namespace unary {

struct Exp {
  static constexpr tl::OpInfo info{"exp", "e^x", tl::dtypes::inexact};

  auto operator()(auto x) const { return exp(x); }
};

struct Expm1 {
  static constexpr tl::OpInfo info{"expm1", "e^x - 1, accurate near 0", tl::dtypes::inexact};

  auto operator()(auto x) const { return expm1(x); }
};

struct Log {
  static constexpr tl::OpInfo info{"log", "natural logarithm", tl::dtypes::inexact};

  auto operator()(auto x) const { return log(x); }
};

struct Log1p {
  static constexpr tl::OpInfo info{"log1p", "log(1 + x), accurate near 0", tl::dtypes::inexact};

  auto operator()(auto x) const { return log1p(x); }
};

struct Sin {
  static constexpr tl::OpInfo info{"sin", "sine of radians", tl::dtypes::inexact};

  auto operator()(auto x) const { return sin(x); }
};

struct Cos {
  static constexpr tl::OpInfo info{"cos", "cosine of radians", tl::dtypes::inexact};

  auto operator()(auto x) const { return cos(x); }
};

struct Erf {
  static constexpr tl::OpInfo info{"erf", "error function"};

  auto operator()(auto x) const { return erf(x); }
};

}  // namespace unary
