#pragma once

// The cuda plugin compiles this file for GPUs too, where it has only the little of the standard
// library that plugins/cuda/device/standard.cuh supplies.

#include <cmath>
#include <complex>
#include <type_traits>

namespace tl::math {

/// A complex number in a formula. complex64 is computed in this precision too.
struct Complex {
  double re;
  double im;

  Complex() = default;
  Complex(double real, double imaginary) : re(real), im(imaginary) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Complex(Number real) : re(static_cast<double>(real)), im(0) {}
  template <class T>
  Complex(std::complex<T> z) : re(z.real()), im(z.imag()) {}

  std::complex<double> standard() const { return {re, im}; }

  friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend Complex operator*(Complex a, double b) { return {a.re * b, a.im * b}; }
  friend Complex operator*(double a, Complex b) { return b * a; }
  friend Complex operator/(Complex a, double b) { return {a.re / b, a.im / b}; }

  friend Complex operator*(Complex a, Complex b) {
    const auto product = [&](Complex z) {
      return Complex(z.re * b.re - z.im * b.im, z.re * b.im + z.im * b.re);
    };
    const Complex result = product(a);
    // A term can overflow, by up to sqrt(2), although the sum that it is part of does not.
    return isfinite(result) ? result : product(a * 0.5) * 2;
  }

  friend Complex operator/(Complex a, Complex b) {
    const Complex result = a.standard() / b.standard();
    if (isfinite(result) || !isfinite(a) || !isfinite(b) || a == 0 || b == 0) return result;
    // A step on the way can overflow, and so spoil a part that is in range.
    const Complex near_one =
        a.scaled(-a.exponent()).standard() / b.scaled(-b.exponent()).standard();
    return near_one.scaled(a.exponent() - b.exponent());
  }
  friend Complex& operator+=(Complex& a, Complex b) { return a = a + b; }
  friend Complex& operator-=(Complex& a, Complex b) { return a = a - b; }
  friend Complex& operator*=(Complex& a, Complex b) { return a = a * b; }
  friend Complex& operator/=(Complex& a, Complex b) { return a = a / b; }

  friend bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
  friend bool isnan(Complex z) { return std::isnan(z.re) || std::isnan(z.im); }
  friend bool isfinite(Complex z) { return std::isfinite(z.re) && std::isfinite(z.im); }
  friend Complex select(bool condition, Complex yes, Complex no) { return condition ? yes : no; }

  template <class Rare>
  friend Complex select_rarely(bool condition, Rare rare, Complex usual) {
    return condition ? rare() : usual;
  }

  friend double real(Complex z) { return z.re; }
  friend double imag(Complex z) { return z.im; }
  friend Complex conj(Complex z) { return {z.re, -z.im}; }
  friend double abs(Complex z) { return std::hypot(z.re, z.im); }

  /// z / |z|, and 0 at 0.
  friend Complex sign(Complex z) {
    if (z == 0) return 0;
    // |z| itself may overflow, or be a subnormal with few digits.
    const Complex scaled = z / std::fmax(std::abs(z.re), std::abs(z.im));
    return scaled / abs(scaled);
  }

  friend Complex fma(Complex a, Complex b, Complex c) {
    const auto fused = [&](Complex x, Complex z) {
      return Complex(std::fma(x.re, b.re, std::fma(-x.im, b.im, z.re)),
                     std::fma(x.re, b.im, std::fma(x.im, b.re, z.im)));
    };
    const Complex result = fused(a, c);
    return isfinite(result) ? result : fused(a / 4, c / 4) * 4;
  }

  friend Complex sqrt(Complex z) { return std::sqrt(z.standard()); }
  friend Complex exp(Complex z) { return std::exp(z.standard()); }
  friend Complex log(Complex z) { return std::log(z.standard()); }
  friend Complex sin(Complex z) { return std::sin(z.standard()); }
  friend Complex cos(Complex z) { return std::cos(z.standard()); }
  friend Complex tanh(Complex z) { return std::tanh(z.standard()); }

  friend Complex expm1(Complex z) {
    if (!(std::abs(z.re) < 1)) return exp(z) - 1;
    const double half_sine = std::sin(z.im / 2);
    return {std::expm1(z.re) * std::cos(z.im) - 2 * half_sine * half_sine,
            std::exp(z.re) * std::sin(z.im)};
  }

  friend Complex log1p(Complex z) {
    if (!(abs(z) < 0.5)) return log(Complex(1 + z.re, z.im));
    return {std::log1p(std::fma(z.im, z.im, std::fma(z.re, z.re, 2 * z.re))) / 2,
            std::atan2(z.im, 1 + z.re)};
  }

  friend Complex pow(Complex base, Complex exponent) {
    constexpr double largest_by_squaring = 64;
    if (exponent.im == 0 && std::abs(exponent.re) <= largest_by_squaring &&
        exponent.re == std::trunc(exponent.re)) {
      return whole_power(exponent.re < 0 ? Complex(1) / base : base,
                         static_cast<unsigned>(std::abs(exponent.re)));
    }
    if (base == 0 && exponent.re > 0) return 0;
    return exp(exponent * log(base));
  }

 private:
  int exponent() const { return std::ilogb(std::fmax(std::abs(re), std::abs(im))); }
  Complex scaled(int power) const { return {std::scalbn(re, power), std::scalbn(im, power)}; }

  /// Exact where exp(n log z) is not: i^2 is -1.
  static Complex whole_power(Complex base, unsigned n) {
    if (n == 0) return 1;
    unsigned bit = 1;
    while (bit <= n / 2) bit *= 2;
    Complex power = base;
    while ((bit /= 2) != 0) power = (n & bit) == 0 ? power * power : power * power * base;
    return power;
  }
};

}  // namespace tl::math
