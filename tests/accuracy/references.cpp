#include "references.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace accuracy {
namespace {

using std::abs, std::exp;

template <class R>
Exact<R> logistic(R x) {
  const R e = exp(-abs(x));
  return {(x < 0 ? e : 1) / (1 + e), e / ((1 + e) * (1 + e))};
}

template <class R>
Exact<R> hyperbolic_tangent(R x) {
  const R c = std::cosh(std::min<R>(abs(x), 400));
  return {std::tanh(x), 1 / c / c};
}

template <class R>
Exact<R> softplus(R x) {
  const R e = exp(-abs(x));
  return {std::max<R>(x, 0) + std::log1p(e), (x < 0 ? e : 1) / (1 + e)};
}

/// x gate(x), with its limits far out.
template <class R, class Gate>
Exact<R> gated(R x, Gate gate) {
  if (abs(x) > 2000) return x < 0 ? Exact<R>{0, 0} : Exact<R>{x, 1};
  const Exact<R> g = gate(x);
  return {x * g.value, g.value + x * g.slope};
}

template <class R>
Exact<R> mish_gate(R x) {
  const Exact<R> inner = softplus(x);
  const Exact<R> outer = hyperbolic_tangent(inner.value);
  return {outer.value, outer.slope * inner.slope};
}

template <class R>
Exact<R> gelu_gate(R x) {
  const R scale = 2 * std::sqrt(2 / std::numbers::pi_v<R>);
  const auto cubic = static_cast<R>(0.044715L);
  const Exact<R> s = logistic(scale * (x + cubic * x * x * x));
  return {s.value, s.slope * scale * (1 + 3 * cubic * x * x)};
}

template <class R>
Exact<R> normal(R x) {
  return {std::erfc(-x / std::numbers::sqrt2_v<R>) / 2,
          exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi_v<R>)};
}

template <class R>
Exact<R> selu(R x, R alpha, R gamma) {
  if (x > 0) return {gamma * x, gamma};
  return {gamma * alpha * std::expm1(x), gamma * alpha * exp(x)};
}

template <class R>
R signum(R x) {
  return x > 0 ? 1 : x < 0 ? -1 : x;
}

template <class Function>
Reference of(const char* op, double bound, Function function, Interval value_crosses_zero = {},
             Interval slope_crosses_zero = {}, Interval ill_conditioned = {}) {
  return {op, bound, function, function, value_crosses_zero, slope_crosses_zero, ill_conditioned};
}

}  // namespace

const std::vector<Reference>& references() {
  constexpr Interval dip{-2, -0.4};
  // clang-format off
  static const std::vector<Reference> list{
      of("neg", 0.5, []<class R>(R x) { return Exact<R>{-x, -1}; }),
      of("abs", 0.5, []<class R>(R x) { return Exact<R>{abs(x), signum(x)}; }),
      of("sign", 0.5, []<class R>(R x) { return Exact<R>{signum(x), 0}; }),
      of("ceil", 0.5, []<class R>(R x) { return Exact<R>{std::ceil(x), 0}; }),
      of("floor", 0.5, []<class R>(R x) { return Exact<R>{std::floor(x), 0}; }),
      of("round", 0.5, []<class R>(R x) { return Exact<R>{std::nearbyint(x), 0}; }),
      of("reciprocal", 0.5, []<class R>(R x) { return Exact<R>{1 / x, -1 / (x * x)}; }),
      of("sqrt", 0.5, []<class R>(R x) { return Exact<R>{std::sqrt(x), 1 / (2 * std::sqrt(x))}; }),
      of("exp", 4, []<class R>(R x) { const R e = exp(x); return Exact<R>{e, e}; }),
      of("expm1", 4, []<class R>(R x) { return Exact<R>{std::expm1(x), exp(x)}; }),
      of("log", 4, []<class R>(R x) { return Exact<R>{std::log(x), 1 / x}; }),
      of("log1p", 4, []<class R>(R x) { return Exact<R>{std::log1p(x), 1 / (1 + x)}; }),
      of("sin", 4, []<class R>(R x) { return Exact<R>{std::sin(x), std::cos(x)}; }),
      of("cos", 4, []<class R>(R x) { return Exact<R>{std::cos(x), -std::sin(x)}; }),
      of("erf", 4, []<class R>(R x) {
        return Exact<R>{std::erf(x), 2 * std::numbers::inv_sqrtpi_v<R> * exp(-x * x)}; }),
      of("tanh", 4, []<class R>(R x) { return hyperbolic_tangent(x); }),
      of("sigmoid", 4, []<class R>(R x) { return logistic(x); }),
      of("relu", 0.5, []<class R>(R x) { return x <= 0 ? Exact<R>{0, 0} : Exact<R>{x, 1}; }),
      of("leaky_relu", 8, []<class R>(R x) {
        return x > 0 ? Exact<R>{x, 1} : Exact<R>{x / 100, R{1} / 100}; }),
      of("elu", 8, []<class R>(R x) { return selu<R>(x, 1, 1); }),
      of("selu", 8, []<class R>(R x) { return selu<R>(x, 1.6732632423543772, 1.0507009873554805); }),
      of("softplus", 8, []<class R>(R x) { return softplus(x); }),
      of("swish", 8, []<class R>(R x) { return gated(x, logistic<R>); }, {}, dip),
      of("mish", 8, []<class R>(R x) { return gated(x, mish_gate<R>); }, {}, dip),
      of("gelu", 8, []<class R>(R x) { return gated(x, gelu_gate<R>); }, {}, dip, {-30, -2}),
      of("gelu_erf", 8, []<class R>(R x) { return gated(x, normal<R>); }, {}, dip),
      of("hard_sigmoid", 8, []<class R>(R x) {
        return Exact<R>{std::clamp<R>((x + 3) / 6, 0, 1), abs(x) < 3 ? R{1} / 6 : 0}; }, {-3, -2}),
      of("hard_swish", 8, []<class R>(R x) {
        return x <= -3 ? Exact<R>{0, 0} : x >= 3 ? Exact<R>{x, 1}
                       : Exact<R>{x * (x + 3) / 6, (2 * x + 3) / 6}; }, {-3, -2}, {-2, -1}),
  };
  // clang-format on
  return list;
}

}  // namespace accuracy
