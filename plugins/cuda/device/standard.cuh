#pragma once

// What tl/math/complex.hpp takes from the standard library. NVRTC has none, and gets this file for
// each of its headers. Infinities and NaNs follow C99's Annex G, but for the signs that it leaves
// open.

#include "elements.cuh"

namespace tl_cuda {

using Z = Complex<double>;

inline double infinity() { return from_bits<double>(0x7ffULL << 52); }

/// The exponent of the larger part, or 0 if there is none.
inline int exponent_of(Z z) {
  const double larger = fmax(fabs(z.re), fabs(z.im));
  return larger > 0 && isfinite(larger) ? ilogb(larger) : 0;
}

inline Z scaled(Z z, int exponent) { return {scalbn(z.re, exponent), scalbn(z.im, exponent)}; }

/// Smith's method, on operands near 1.
inline Z operator/(Z a, Z b) {
  const Z n = scaled(a, -exponent_of(a));
  const Z d = scaled(b, -exponent_of(b));
  const bool by_real = fabs(d.re) >= fabs(d.im);
  const double ratio = by_real ? d.im / d.re : d.re / d.im;
  const double divisor = by_real ? fma(d.im, ratio, d.re) : fma(d.re, ratio, d.im);
  const Z top = by_real ? Z{fma(n.im, ratio, n.re), fma(-n.re, ratio, n.im)}
                        : Z{fma(n.re, ratio, n.im), fma(n.im, ratio, -n.re)};
  const Z quotient = scaled({top.re / divisor, top.im / divisor}, exponent_of(a) - exponent_of(b));
  if (!isnan(quotient.re) || !isnan(quotient.im)) return quotient;

  const auto is_infinite = [](Z z) { return isinf(z.re) || isinf(z.im); };
  const auto is_finite = [](Z z) { return isfinite(z.re) && isfinite(z.im); };
  const auto direction = [](Z z) {
    return Z{copysign(isinf(z.re) ? 1.0 : 0.0, z.re), copysign(isinf(z.im) ? 1.0 : 0.0, z.im)};
  };
  const auto along = [](double size, Z p, Z q) {
    return Z{size * (p.re * q.re + p.im * q.im), size * (p.im * q.re - p.re * q.im)};
  };
  const double pole = copysign(infinity(), b.re);
  if (b.re == 0 && b.im == 0) return {pole * a.re, pole * a.im};
  if (is_infinite(a) && is_finite(b)) return along(infinity(), direction(a), d);
  return is_infinite(b) && is_finite(a) ? along(0, n, direction(b)) : quotient;
}

/// factor * e^x, where e^x alone may overflow.
inline double times_exp(double factor, double x) {
  if (!(x > 709)) return factor * exp(x);
  const double quarter = exp(x / 4);
  return factor * quarter * quarter * quarter * quarter;
}

/// (cosh x cos y, sinh x sin y), or with `Odd` the two hyperbolic functions exchanged.
template <bool Odd>
Z hyperbolic(double x, double y) {
  if (y == 0) return Odd ? Z{sinh(x), y} : Z{cosh(x), copysign(1.0, x) * y};
  if (!isfinite(y) && x == 0) return Odd ? Z{x, y - y} : Z{y - y, 0};
  if (!isfinite(y) && isinf(x)) return {infinity(), y - y};
  if (!(fabs(x) > 709))
    return {(Odd ? sinh(x) : cosh(x)) * cos(y), (Odd ? cosh(x) : sinh(x)) * sin(y)};
  const double side = copysign(0.5, x);
  return {times_exp(cos(y) * (Odd ? side : 0.5), fabs(x)),
          times_exp(sin(y) * (Odd ? 0.5 : side), fabs(x))};
}

}  // namespace tl_cuda

namespace std {

template <class T>
using complex = tl_cuda::Complex<T>;
template <class T>
inline constexpr bool is_arithmetic_v = tl_cuda::IntegerType<T> || tl_cuda::RealType<T>;

using ::atan2, ::cos, ::exp, ::expm1, ::fma, ::fmax, ::hypot, ::ilogb, ::isfinite, ::isnan, ::log1p,
    ::scalbn, ::sin, ::trunc;

inline double abs(double x) { return fabs(x); }

inline complex<double> sqrt(complex<double> z) {
  if (isinf(z.im)) return {fabs(z.im), z.im};
  if (z.re == 0 && z.im == 0) return {0, z.im};
  const int half = tl_cuda::exponent_of(z) / 2;
  const auto [re, im] = tl_cuda::scaled(z, -2 * half);
  const double larger = scalbn(::sqrt((fabs(re) + hypot(re, im)) / 2), half);
  const double smaller = fabs(z.im) / (2 * larger);
  return z.re < 0 ? complex<double>{smaller, copysign(larger, z.im)}
                  : complex<double>{larger, copysign(smaller, z.im)};
}

inline complex<double> exp(complex<double> z) {
  if (z.im == 0) return {exp(z.re), z.im};
  if (isinf(z.re) && !isfinite(z.im)) return {exp(z.re), z.re < 0 ? 0 : z.im - z.im};
  return {tl_cuda::times_exp(cos(z.im), z.re), tl_cuda::times_exp(sin(z.im), z.re)};
}

inline complex<double> log(complex<double> z) {
  const double angle = atan2(z.im, z.re);
  const int exponent = tl_cuda::exponent_of(z);
  if (exponent == 0 || exponent == -1) {
    // Near the unit circle the length itself has too few digits.
    const double larger = fabs(z.re) < fabs(z.im) ? z.im : z.re;
    const double smaller = fabs(z.re) < fabs(z.im) ? z.re : z.im;
    const double square = larger * larger;
    const double excess = fma(smaller, smaller, square - 1) + fma(larger, larger, -square);
    if (fabs(excess) < 0.5) return {log1p(excess) / 2, angle};
  }
  const int extreme = exponent > 1000 || exponent < -1000 ? exponent : 0;
  const auto [re, im] = tl_cuda::scaled(z, -extreme);
  return {fma(double(extreme), 0.6931471805599453, ::log(hypot(re, im))), angle};
}

inline complex<double> cos(complex<double> z) { return tl_cuda::hyperbolic<false>(-z.im, z.re); }

inline complex<double> sin(complex<double> z) {
  const auto [re, im] = tl_cuda::hyperbolic<true>(z.im, z.re);
  return {im, re};
}

inline complex<double> tanh(complex<double> z) {
  if (z.im == 0) return {::tanh(z.re), z.im};
  if (isinf(z.re)) return {copysign(1.0, z.re), isfinite(z.im) ? 0 * sin(z.im) * cos(z.im) : 0};
  if (!isfinite(z.im)) return {z.re == 0 ? z.re : z.im - z.im, z.im - z.im};
  const double sine = sin(z.im);
  const double cosine = cos(z.im);
  if (fabs(z.re) > 22) return {copysign(1.0, z.re), 4 * sine * cosine * exp(-2 * fabs(z.re))};
  const double growth = sinh(z.re);
  const double divisor = fma(growth, growth, cosine * cosine);
  return {growth * cosh(z.re) / divisor, sine * cosine / divisor};
}

}  // namespace std
