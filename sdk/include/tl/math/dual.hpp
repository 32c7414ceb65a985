#pragma once

// Dual numbers: running a formula on them also gives its derivative.

#include <cstdint>
#include <numbers>
#include <type_traits>

#include "tl/math/complex_slopes.hpp"
#include "tl/math/erf.hpp"
#include "tl/math/exp.hpp"
#include "tl/math/log.hpp"
#include "tl/math/pow.hpp"
#include "tl/math/trig.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

/// A value, and how fast it changes with the one input that is being differentiated.
///
/// A constant has no tangent rather than a zero one, since 0 * inf is NaN. For the same reason a
/// lane that `select` cut off from the input stays cut off: sqrt(max(x, 0)) has slope 0 below 0.
/// `reach_` is known once the formula is inlined, so none of this costs anything where unused.
template <class V>
class Dual {
 public:
  static constexpr Kind kind = kind_of<V>;
  using Condition = decltype(V() == V());

  Dual() : Dual(0) {}
  template <class Constant>
    requires std::is_arithmetic_v<Constant> || std::is_same_v<Constant, V>
  Dual(Constant constant) : value_(constant) {}
  Dual(V value, V tangent) : value_(value), tangent_(tangent), reach_(Reach::all_lanes) {}

  V value() const { return value_; }
  V tangent() const { return tangent_; }

  /// The chain rule: a function of this number has `value`, and maps its tangent by `rule`.
  template <class Rule>
  Dual chain(V value, Rule rule) const {
    Dual result = *this;
    result.value_ = value;
    if (reach_ != Reach::nowhere) result.tangent_ = rule(tangent_);
    if (reach_ == Reach::some_lanes) result.tangent_ = select(live_, result.tangent_, V(0));
    return result;
  }

  /// One value that changes along two paths.
  static Dual join(const Dual& a, const Dual& b) {
    if (a.reach_ == Reach::nowhere) return b;
    if (b.reach_ == Reach::nowhere) return a;
    Dual result = a;
    result.tangent_ = a.tangent_ + b.tangent_;
    result.live_ = a.live_ || b.live_;
    if (b.reach_ == Reach::all_lanes) result.reach_ = Reach::all_lanes;
    return result;
  }

  static Dual choose(Condition condition, const Dual& yes, const Dual& no) {
    const V value = select(condition, yes.value_, no.value_);
    return join(yes.only_where(condition, value), no.only_where(!condition, value));
  }

  friend Dual operator+(const Dual& a, const Dual& b) {
    const V sum = a.value_ + b.value_;
    return join(a.chain(sum, same), b.chain(sum, same));
  }
  friend Dual operator-(const Dual& a) {
    return a.chain(-a.value_, [](V t) { return -t; });
  }
  friend Dual operator-(const Dual& a, const Dual& b) { return a + -b; }
  friend Dual operator*(const Dual& a, const Dual& b) {
    const V product = a.value_ * b.value_;
    return join(a.times(product, b.value_), b.times(product, a.value_));
  }
  friend Dual operator/(const Dual& a, const Dual& b) {
    const V quotient = a.value_ / b.value_;
    const auto by_divisor = [&](V t) {
      // The slope can overflow where its product with a small tangent does not.
      const V slope = -quotient / b.value_;
      return select_rarely(!isfinite(slope), [&] { return t * -quotient / b.value_; }, t * slope);
    };
    return join(a.chain(quotient, [&](V t) { return t / b.value_; }),
                b.chain(quotient, by_divisor));
  }
  Dual& operator+=(const Dual& b) { return *this = *this + b; }
  Dual& operator-=(const Dual& b) { return *this = *this - b; }
  Dual& operator*=(const Dual& b) { return *this = *this * b; }
  Dual& operator/=(const Dual& b) { return *this = *this / b; }

  friend Condition operator==(const Dual& a, const Dual& b) { return a.value_ == b.value_; }
  friend Condition operator!=(const Dual& a, const Dual& b) { return a.value_ != b.value_; }
  friend Condition operator<(const Dual& a, const Dual& b) { return a.value_ < b.value_; }
  friend Condition operator<=(const Dual& a, const Dual& b) { return a.value_ <= b.value_; }
  friend Condition operator>(const Dual& a, const Dual& b) { return a.value_ > b.value_; }
  friend Condition operator>=(const Dual& a, const Dual& b) { return a.value_ >= b.value_; }
  friend Condition isnan(const Dual& x) { return isnan(x.value_); }
  friend Condition isfinite(const Dual& x) { return isfinite(x.value_); }

  friend Dual select(Condition condition, const Dual& yes, const Dual& no) {
    return choose(condition, yes, no);
  }

  // A complex abs, sign or conj is not holomorphic, so no dual number has its gradient.
  friend Dual abs(const Dual& x) { return x.times(abs(x.real_value()), sign(x.value_)); }
  friend Dual sign(const Dual& x) { return sign(x.real_value()); }
  friend Dual conj(const Dual& x) { return x.chain(x.real_value(), same); }
  friend Dual floor(const Dual& x) { return floor(x.value_); }
  friend Dual ceil(const Dual& x) { return ceil(x.value_); }
  friend Dual trunc(const Dual& x) { return trunc(x.value_); }
  friend Dual round(const Dual& x) { return round(x.value_); }
  friend Dual copysign(const Dual& x, const Dual& from) {
    return x.times(copysign(x.value_, from.value_), sign(x.value_) * copysign(V(1), from.value_));
  }

  /// A tie shares the gradient evenly.
  friend Dual max(const Dual& a, const Dual& b) {
    return extreme(max(a.value_, b.value_), a, a < b, b, b < a);
  }
  friend Dual min(const Dual& a, const Dual& b) {
    return extreme(min(a.value_, b.value_), a, a > b, b, b > a);
  }
  /// At the limit, the gradient goes to x.
  friend Dual at_least(const Dual& x, const Dual& limit) { return choose(x < limit, limit, x); }
  friend Dual at_most(const Dual& x, const Dual& limit) { return choose(x > limit, limit, x); }
  friend Dual clamp(const Dual& x, double low, double high) {
    return at_most(at_least(x, low), high);
  }

  friend Dual mul_add(const Dual& a, const Dual& b, const Dual& c) {
    return (a * b + c).chain(mul_add(a.value_, b.value_, c.value_), same);
  }
  friend Dual fma(const Dual& a, const Dual& b, const Dual& c) {
    return (a * b + c).chain(fma(a.value_, b.value_, c.value_), same);
  }
  friend Dual fmod(const Dual& a, const Dual& b) {
    const V rest = fmod(a.value_, b.value_);
    // trunc(a / b) is one too many where the quotient rounds up to an integer.
    return join(a.chain(rest, same), b.times(rest, -round((a.value_ - rest) / b.value_)));
  }
  friend Dual pow(const Dual& x, const Dual& y) {
    const V p = pow(x.value_, y.value_);
    return join(x.chain(p, [&](V t) { return t * pow_slope_in_base(x.value_, y.value_, p); }),
                y.chain(p, [&](V t) { return t * pow_slope_in_exponent(x.value_, y.value_, p); }));
  }

  friend Dual sqrt(const Dual& x) {
    const V root = sqrt(x.value_);
    return x.chain(root, [&](V t) { return t / (root + root); });
  }
  friend Dual exp(const Dual& x) {
    const V e = exp(x.value_);
    return x.times(e, e);
  }
  friend Dual expm1(const Dual& x) { return x.times(expm1(x.value_), exp(x.value_)); }
  friend Dual log(const Dual& x) {
    return x.chain(log(x.value_), [&](V t) { return t / x.value_; });
  }
  friend Dual log1p(const Dual& x) {
    return x.chain(log1p(x.value_), [&](V t) { return t / (x.value_ + 1); });
  }
  friend Dual sin(const Dual& x) { return x.times(sin(x.value_), cos(x.value_)); }
  friend Dual cos(const Dual& x) { return x.times(cos(x.value_), -sin(x.value_)); }
  friend Dual sigmoid(const Dual& x) { return x.times(sigmoid(x.value_), sigmoid_slope(x.value_)); }
  friend Dual tanh(const Dual& x) { return x.times(tanh(x.value_), tanh_slope(x.value_)); }
  friend Dual softplus(const Dual& x) { return x.times(softplus(x.value_), sigmoid(x.value_)); }
  friend Dual erf(const Dual& x) { return x.times(erf(x.value_), erf_slope(x.value_)); }
  friend Dual erfc(const Dual& x) { return x.times(erfc(x.value_), -erf_slope(x.value_)); }
  friend Dual normal_cdf(const Dual& x) {
    return x.times(normal_cdf(x.value_), normal_pdf(x.value_));
  }
  friend Dual normal_pdf(const Dual& x) {
    const V density = normal_pdf(x.value_);
    return x.times(density, -clamp(x.value_, -40, 40) * density);
  }

 private:
  enum class Reach : std::uint8_t { nowhere, some_lanes, all_lanes };

  static constexpr auto same = [](V t) { return t; };
  static V erf_slope(V x) { return gaussian(x, 1) * (2 * std::numbers::inv_sqrtpi); }

  V real_value() const {
    static_assert(!ComplexNumber<V>, "not holomorphic: write gradient() for complex");
    return value_;
  }

  Dual times(V value, V slope) const {
    return chain(value, [&](V t) { return t * slope; });
  }

  Dual only_where(Condition condition, V value) const {
    Dual result = *this;
    if (reach_ != Reach::nowhere) {
      result.live_ = reach_ == Reach::all_lanes ? condition : live_ && condition;
      result.reach_ = Reach::some_lanes;
    }
    return result.chain(value, same);
  }

  static Dual extreme(V value, const Dual& a, Condition a_loses, const Dual& b, Condition b_loses) {
    const V share = select(a == b, V(0.5), V(1));
    return join(a.times(value, share).only_where(!a_loses, value),
                b.times(value, share).only_where(!b_loses, value));
  }

  V value_;
  V tangent_ = 0;
  Reach reach_ = Reach::nowhere;
  Condition live_ = V(0) != V(0);  // under Reach::some_lanes, those that the input reaches
};

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
