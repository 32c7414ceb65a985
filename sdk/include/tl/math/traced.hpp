#pragma once

// Numbers that compute nothing, but tell the host each step that a formula takes with them.

#include <tl/abi.h>

#include <array>
#include <atomic>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "tl/dtype.hpp"
#include "tl/math/complex_slopes.hpp"
#include "tl/scalar.hpp"

namespace tl::math {

/// One of the host's values, and the trace that it belongs to.
struct Step {
  std::int32_t value = -1;
  std::uint32_t trace = 0;
};

/// The trace that this thread is writing. A plain number in a formula has no other way to it.
class Tracer {
 public:
  explicit Tracer(tl_trace& trace) : trace_(trace), outer_(std::exchange(current, this)) {}
  ~Tracer() { current = outer_; }
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  static DType dtype() { return static_cast<DType>(current->trace_.dtype); }
  static Step given(std::int32_t value) { return {value, current->serial_}; }

  [[gnu::noinline]] static Step constant(DType dtype, Scalar number) {
    return ask(&tl_trace::constant, static_cast<tl_dtype>(dtype), &number.abi());
  }
  [[gnu::noinline]] static Step cast(DType dtype, Step operand) {
    return ask(&tl_trace::cast, static_cast<tl_dtype>(dtype), value_of(operand));
  }
  [[gnu::noinline]] static Step apply(std::int32_t primitive, Step a, Step b = {}, Step c = {}) {
    const std::array operands{value_of(a), value_of(b), value_of(c)};
    return ask(&tl_trace::apply, primitive, operands.data());
  }

 private:
  static std::int32_t value_of(Step step) {
    if (step.value >= 0 && step.trace != current->serial_) {
      fail(ErrorKind::plugin, "its formula keeps a number from an earlier call; make that static ",
           "variable a plain double");
    }
    return step.value;
  }

  template <class Service, class... Arguments>
  static Step ask(Service service, Arguments... arguments) {
    tl_trace& trace = current->trace_;
    std::int32_t result = 0;
    detail::check(trace.host, (trace.*service)(&trace, arguments..., &result));
    return given(result);
  }

  static inline thread_local const Tracer* current = nullptr;
  static inline std::atomic<std::uint32_t> last_serial = 0;

  tl_trace& trace_;
  const Tracer* outer_;
  std::uint32_t serial_ = ++last_serial;
};

/// The result of comparing Numbers.
template <class Number>
struct TracedCondition {
  Step step = Tracer::constant(DType::boolean, false);

  template <class Never = void>
  explicit operator bool() const {
    static_assert(!std::is_void_v<Never>,
                  "elements differ: write select(condition, a, b), not if; or set traced = false");
    return false;
  }
  template <class Other>
  TracedCondition operator&&(TracedCondition<Other> other) const {
    return {Tracer::apply(TL_PRIMITIVE_AND, step, other.step)};
  }
  template <class Other>
  TracedCondition operator||(TracedCondition<Other> other) const {
    return {Tracer::apply(TL_PRIMITIVE_OR, step, other.step)};
  }
  TracedCondition operator!() const { return {Tracer::apply(TL_PRIMITIVE_NOT, step)}; }
};

template <class N>
N select(TracedCondition<N> condition, std::type_identity_t<N> yes, std::type_identity_t<N> no) {
  return N(Tracer::apply(TL_PRIMITIVE_SELECT, condition.step, yes.step, no.step));
}

template <class Compared, class Rare, class N>
N select_rarely(TracedCondition<Compared> condition, Rare rare, N usual) {
  return select(condition, rare(), usual);
}

/// What every traced number N has. The type that a formula runs on decides which of it is used.
template <class N>
class TracedNumber {
 public:
  using Condition = TracedCondition<N>;
  Step step;

  friend N operator+(N a, N b) { return of(TL_PRIMITIVE_ADD, a, b); }
  friend N operator-(N a, N b) { return of(TL_PRIMITIVE_SUB, a, b); }
  friend N operator*(N a, N b) { return of(TL_PRIMITIVE_MUL, a, b); }
  friend N operator/(N a, N b) { return of(TL_PRIMITIVE_DIV, a, b); }
  friend N operator-(N a) { return of(TL_PRIMITIVE_NEG, a); }
  friend N& operator+=(N& a, N b) { return a = a + b; }
  friend N& operator-=(N& a, N b) { return a = a - b; }
  friend N& operator*=(N& a, N b) { return a = a * b; }
  friend N& operator/=(N& a, N b) { return a = a / b; }

  friend Condition operator==(N a, N b) { return {of(TL_PRIMITIVE_EQUAL, a, b).step}; }
  friend Condition operator!=(N a, N b) { return !(a == b); }
  friend Condition operator<(N a, N b) { return {of(TL_PRIMITIVE_LESS, a, b).step}; }
  friend Condition operator<=(N a, N b) { return {of(TL_PRIMITIVE_LESS_EQUAL, a, b).step}; }
  friend Condition operator>(N a, N b) { return b < a; }
  friend Condition operator>=(N a, N b) { return b <= a; }
  friend Condition isnan(N x) { return !Condition{of(TL_PRIMITIVE_EQUAL, x, x).step}; }

  friend N sign(N x) { return of(TL_PRIMITIVE_SIGN, x); }
  friend N floor(N x) { return of(TL_PRIMITIVE_FLOOR, x); }
  friend N ceil(N x) { return of(TL_PRIMITIVE_CEIL, x); }
  friend N trunc(N x) { return of(TL_PRIMITIVE_TRUNC, x); }
  friend N round(N x) { return of(TL_PRIMITIVE_ROUND, x); }
  friend N max(N a, N b) { return of(TL_PRIMITIVE_MAXIMUM, a, b); }
  friend N min(N a, N b) { return of(TL_PRIMITIVE_MINIMUM, a, b); }
  friend N fmod(N a, N b) { return of(TL_PRIMITIVE_REM, a, b); }
  friend N fma(N a, N b, N c) { return of(TL_PRIMITIVE_FMA, a, b, c); }
  friend N pow(N a, N b) { return of(TL_PRIMITIVE_POW, a, b); }
  friend N sqrt(N x) { return of(TL_PRIMITIVE_SQRT, x); }
  friend N exp(N x) { return of(TL_PRIMITIVE_EXP, x); }
  friend N expm1(N x) { return of(TL_PRIMITIVE_EXPM1, x); }
  friend N log(N x) { return of(TL_PRIMITIVE_LOG, x); }
  friend N log1p(N x) { return of(TL_PRIMITIVE_LOG1P, x); }
  friend N sin(N x) { return of(TL_PRIMITIVE_SIN, x); }
  friend N cos(N x) { return of(TL_PRIMITIVE_COS, x); }
  friend N tanh(N x) { return of(TL_PRIMITIVE_TANH, x); }

 private:
  friend N;
  explicit TracedNumber(Step made) : step(made) {}

  template <class... Operands>
  static N of(std::int32_t primitive, Operands... operands) {
    return N(Tracer::apply(primitive, operands.step...));
  }
};

/// One class serves every integer dtype, so that a formula is compiled for it once.
class TracedInteger : public TracedNumber<TracedInteger> {
 public:
  static constexpr Kind kind = Kind::integer;

  TracedInteger() : TracedInteger(0) {}
  explicit TracedInteger(Step made) : TracedNumber(made) {}
  template <std::integral Number>
  TracedInteger(Number number) : TracedNumber(Tracer::constant(dtype(), number)) {}

  /// Bools are computed as bytes.
  static DType dtype() {
    return Tracer::dtype() == DType::boolean ? DType::uint8 : Tracer::dtype();
  }

  friend Condition isfinite(TracedInteger x) { return !isnan(x); }
  friend TracedInteger abs(TracedInteger x) {
    return TracedInteger(Tracer::apply(TL_PRIMITIVE_ABS, x.step));
  }
  friend TracedInteger conj(TracedInteger x) { return x; }
};

template <class T>
class TracedReal : public TracedNumber<TracedReal<T>> {
  using Base = TracedNumber<TracedReal>;
  using V = TracedReal;

 public:
  static constexpr Kind kind = Kind::real;
  using Element = T;

  TracedReal() : TracedReal(0) {}
  explicit TracedReal(Step made) : Base(made) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  TracedReal(Number number) : Base(Tracer::constant(dtype(), double{static_cast<T>(number)})) {}

  static DType dtype() { return dtype_of<T>; }

  friend auto isfinite(V x) { return abs(x) <= std::numeric_limits<T>::max(); }
  friend V abs(V x) { return V(Tracer::apply(TL_PRIMITIVE_ABS, x.step)); }
  friend V erf(V x) { return V(Tracer::apply(TL_PRIMITIVE_ERF, x.step)); }
  friend V copysign(V a, V b) { return V(Tracer::apply(TL_PRIMITIVE_COPYSIGN, a.step, b.step)); }
  friend V mul_add(V a, V b, V c) {
    return V(Tracer::apply(TL_PRIMITIVE_MUL_ADD, a.step, b.step, c.step));
  }
  friend V conj(V x) { return x; }
  friend V at_least(V x, V limit) { return select(x < limit, limit, x); }
  friend V at_most(V x, V limit) { return select(x > limit, limit, x); }
  friend V bounded_exp(V x) { return exp(x); }
  friend V decay(V x) { return exp(-abs(x)); }
  friend std::pair<V, V> exact_product(V a, V b) { return {a * b, fma(a, b, -(a * b))}; }
};

class TracedComplex : public TracedNumber<TracedComplex> {
  using Part = TracedReal<double>;
  using Z = TracedComplex;

 public:
  static constexpr Kind kind = Kind::complex;

  TracedComplex() : TracedComplex(0) {}
  explicit TracedComplex(Step made) : TracedNumber(made) {}
  TracedComplex(Part re, Part im)
      : TracedNumber(Tracer::apply(TL_PRIMITIVE_COMPLEX, re.step, im.step)) {}
  TracedComplex(Part re) : TracedComplex(re, 0) {}
  template <std::convertible_to<Complex> Number>
  TracedComplex(Number number)
      : TracedNumber(Tracer::constant(dtype(), Complex(number).standard())) {}

  static DType dtype() { return DType::complex128; }

  // A real factor scales each part, as 0 * inf in a complex product would be NaN.
  template <std::convertible_to<Part> Factor>
  friend Z operator*(Z a, Factor b) {
    return {real(a) * b, imag(a) * b};
  }
  template <std::convertible_to<Part> Factor>
  friend Z operator*(Factor a, Z b) {
    return b * a;
  }
  template <std::convertible_to<Part> Factor>
  friend Z operator/(Z a, Factor b) {
    return {real(a) / b, imag(a) / b};
  }

  friend Part real(Z z) { return Part(Tracer::cast(DType::float64, z.step)); }
  friend Part imag(Z z) { return Part(Tracer::apply(TL_PRIMITIVE_IMAG, z.step)); }
  friend Part abs(Z z) { return Part(Tracer::apply(TL_PRIMITIVE_ABS, z.step)); }
  friend Z conj(Z z) { return {real(z), -imag(z)}; }
  friend Condition isfinite(Z z) { return {(isfinite(real(z)) && isfinite(imag(z))).step}; }
  friend Z select(Part::Condition condition, Z yes, Z no) {
    return math::select(Condition{condition.step}, yes, no);
  }
};

}  // namespace tl::math
