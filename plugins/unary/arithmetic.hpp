#pragma once

#include <tl/formula.hpp>

namespace unary {

using tl::math::ComplexNumber;

struct Neg {
  static constexpr tl::OpInfo info{"neg", "-x", tl::dtypes::numbers, tl::Gradient::constant_slope};

  auto operator()(auto x) const { return -x; }
};

struct Abs {
  static constexpr tl::OpInfo info{"abs", "|x|; real for a complex x", tl::dtypes::numbers};

  auto operator()(auto x) const { return abs(x); }
  static auto gradient(auto g, ComplexNumber auto z) { return g * sign(z); }
};

struct Sign {
  static constexpr tl::OpInfo info{"sign", "x / |x|, and 0 at 0", tl::dtypes::numbers};

  auto operator()(auto x) const { return sign(x); }
  /// Only the part of g across the radius turns z.
  static auto gradient(auto g, ComplexNumber auto z) {
    const auto across = sign(z) * tl::math::Complex(0, 1);
    return select(z == 0, 0, across * real(conj(across) * g) / abs(z));
  }
};

struct Reciprocal {
  static constexpr tl::OpInfo info{"reciprocal", "1 / x", tl::dtypes::inexact};

  auto operator()(auto x) const { return decltype(x)(1) / x; }
};

struct Sqrt {
  static constexpr tl::OpInfo info{"sqrt", "square root", tl::dtypes::inexact};

  auto operator()(auto x) const { return sqrt(x); }
};

struct Ceil {
  static constexpr tl::OpInfo info{"ceil", "the least integer not below x", tl::dtypes::reals,
                                   tl::Gradient::constant_slope};

  auto operator()(auto x) const { return ceil(x); }
};

struct Floor {
  static constexpr tl::OpInfo info{"floor", "the greatest integer not above x", tl::dtypes::reals,
                                   tl::Gradient::constant_slope};

  auto operator()(auto x) const { return floor(x); }
};

struct Round {
  static constexpr tl::OpInfo info{"round", "the nearest integer; halves go to the even one",
                                   tl::dtypes::reals, tl::Gradient::constant_slope};

  auto operator()(auto x) const { return round(x); }
};

struct Conj {
  static constexpr tl::OpInfo info{"conj", "complex conjugate", tl::dtypes::numbers,
                                   tl::Gradient::constant_slope};

  auto operator()(auto x) const { return conj(x); }
  auto gradient(auto g, auto /*x*/) const { return conj(g); }
};

struct Real {
  static constexpr tl::OpInfo info{"real", "real part", tl::dtypes::numbers,
                                   tl::Gradient::constant_slope};

  auto operator()(auto x) const { return x; }
  auto operator()(ComplexNumber auto z) const { return real(z); }
  auto gradient(auto g, auto x) const { return decltype(x)(g); }
};

struct Imag {
  static constexpr tl::OpInfo info{"imag", "imaginary part", tl::dtypes::numbers,
                                   tl::Gradient::constant_slope};

  auto operator()(auto x) const { return decltype(x)(0); }
  auto operator()(ComplexNumber auto z) const { return imag(z); }
  static auto gradient(auto g, ComplexNumber auto z) { return decltype(z)(0, g); }
};

}  // namespace unary
