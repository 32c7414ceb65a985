#include "program_estimate.hpp"

#include <cmath>
#include <random>

#include "conversion.hpp"
#include "tl/math/complex.hpp"
#include "tl/math/integer.hpp"

namespace tl::core {
namespace {

using math::Complex;

// The builder has checked that each primitive suits its operands. So each of these passes on what
// it does not know, and the last knows the rest.
// clang-format off

template <class N>
N arithmetic(std::int32_t primitive, N a, N b, N c) {
  using std::abs, std::fma, std::pow;
  switch (primitive) {
    case TL_PRIMITIVE_EQUAL: return a == b;
    case TL_PRIMITIVE_ADD: return a + b;
    case TL_PRIMITIVE_SUB: return a - b;
    case TL_PRIMITIVE_MUL: return a * b;
    case TL_PRIMITIVE_DIV: return a / b;
    case TL_PRIMITIVE_POW: return pow(a, b);
    case TL_PRIMITIVE_NEG: return -a;
    case TL_PRIMITIVE_ABS: return abs(a);
    default: return fma(a, b, c);
  }
}

template <class N, class Rest>
N ordered(std::int32_t primitive, N a, N b, N c, Rest rest) {
  using std::fmod, std::isnan;
  switch (primitive) {
    case TL_PRIMITIVE_LESS: return a < b;
    case TL_PRIMITIVE_LESS_EQUAL: return a <= b;
    case TL_PRIMITIVE_REM: return fmod(a, b);
    case TL_PRIMITIVE_MAXIMUM: return a > b || isnan(a) ? a : b;
    case TL_PRIMITIVE_MINIMUM: return a < b || isnan(a) ? a : b;
    case TL_PRIMITIVE_SIGN: return a > 0 ? 1 : a < 0 ? -1 : a;
    default: return rest(primitive, a, b, c);
  }
}

template <class N>
N elementary(std::int32_t primitive, N a, N b, N c) {
  using std::cos, std::exp, std::expm1, std::log, std::log1p, std::sin, std::sqrt, std::tanh;
  switch (primitive) {
    case TL_PRIMITIVE_SQRT: return sqrt(a);
    case TL_PRIMITIVE_EXP: return exp(a);
    case TL_PRIMITIVE_EXPM1: return expm1(a);
    case TL_PRIMITIVE_LOG: return log(a);
    case TL_PRIMITIVE_LOG1P: return log1p(a);
    case TL_PRIMITIVE_SIN: return sin(a);
    case TL_PRIMITIVE_COS: return cos(a);
    case TL_PRIMITIVE_TANH: return tanh(a);
    default: return arithmetic(primitive, a, b, c);
  }
}

template <class T>
T on_integers(std::int32_t primitive, T a, T b, T c) {
  using N = math::Integer<T>;
  switch (primitive) {
    case TL_PRIMITIVE_NOT: return a == 0;
    case TL_PRIMITIVE_AND: return a & b;
    case TL_PRIMITIVE_OR: return a | b;
    case TL_PRIMITIVE_FLOOR: case TL_PRIMITIVE_CEIL: case TL_PRIMITIVE_TRUNC: case TL_PRIMITIVE_ROUND:
      return a;
    default: return ordered<N>(primitive, a, b, c, arithmetic<N>).value;
  }
}

Complex on_reals(std::int32_t primitive, double a, double b, double c) {
  switch (primitive) {
    case TL_PRIMITIVE_FLOOR: return std::floor(a);
    case TL_PRIMITIVE_CEIL: return std::ceil(a);
    case TL_PRIMITIVE_TRUNC: return std::trunc(a);
    case TL_PRIMITIVE_ROUND: return std::nearbyint(a);
    case TL_PRIMITIVE_ERF: return std::erf(a);
    case TL_PRIMITIVE_COPYSIGN: return std::copysign(a, b);
    case TL_PRIMITIVE_COMPLEX: return {a, b};
    default: return ordered(primitive, a, b, c, elementary<double>);
  }
}

Complex on_complexes(std::int32_t primitive, Complex a, Complex b, Complex c) {
  switch (primitive) {
    case TL_PRIMITIVE_SIGN: return sign(a);
    case TL_PRIMITIVE_IMAG: return a.im;
    default: return elementary(primitive, a, b, c);
  }
}
// clang-format on

class Estimator {
 public:
  Estimator(const Program& program, unsigned noise)
      : program_(program), noise_(noise), random_(noise) {}

  void run(const tl_instruction& step, std::span<const tl_constant> inputs,
           std::span<const tl_constant> constants) {
    const auto [a, b, c] = step.operands;
    const auto dtype = static_cast<DType>(step.dtype);
    if (step.primitive == TL_PRIMITIVE_INPUT)
      return values.push_back(inputs[program_.input_operands[a]]);
    if (step.primitive == TL_PRIMITIVE_CONSTANT) return values.push_back(constants[a]);
    if (step.primitive == TL_PRIMITIVE_CAST)
      return values.push_back(convert_one(values[a], dtype_at(a), dtype));
    if (step.primitive == TL_PRIMITIVE_SELECT)
      return values.push_back(values[read<bool>(a) ? b : c]);

    if (dtypes::signed_integers.contains(dtype_at(a)))
      return store(dtype, apply<std::int64_t>(on_integers<std::int64_t>, step));
    if (!dtypes::inexact.contains(dtype_at(a)))
      return store(dtype, apply<std::uint64_t>(on_integers<std::uint64_t>, step));
    if (noise_ % 2 == 1 && takes_other_way(step)) return;
    const Complex exact = dtype_at(a) == DType::complex128
                              ? apply<std::complex<double>>(on_complexes, step)
                              : apply<double>(on_reals, step);
    store(dtype, disturbed(exact, step));
  }

  std::vector<tl_constant> values;

 private:
  DType dtype_at(std::int32_t value) const {
    return static_cast<DType>(program_.instructions[value].dtype);
  }

  template <class T>
  T read(std::int32_t value) const {
    return value < 0 ? T{} : element_as<T>(values[value], dtype_at(value));
  }

  template <class T, class Result, class N>
  Result apply(Result (*function)(std::int32_t, N, N, N), const tl_instruction& step) const {
    const auto [a, b, c] = step.operands;
    return function(step.primitive, read<T>(a), read<T>(b), read<T>(c));
  }

  template <class T>
  void store(DType dtype, T value) {
    values.push_back(element_from(value, dtype));
  }

  /// Where the ABI or IEEE 754 leaves a choice: stores the result that the usual way does not give.
  bool takes_other_way(const tl_instruction& step) {
    const auto [a, b, c] = step.operands;
    const auto dtype = static_cast<DType>(step.dtype);
    if (step.primitive == TL_PRIMITIVE_MUL_ADD) {
      const tl_constant product = element_from(read<double>(a) * read<double>(b), dtype);
      store(dtype, element_as<double>(product, dtype) + read<double>(c));
      return true;
    }
    if (step.primitive != TL_PRIMITIVE_COPYSIGN || !std::isnan(read<double>(b))) return false;
    store(dtype, -std::copysign(read<double>(a), read<double>(b)));
    return true;
  }

  /// Only the primitives that two correct implementations may round differently.
  std::complex<double> disturbed(Complex exact, const tl_instruction& step) {
    const bool may_differ =
        (step.primitive >= TL_PRIMITIVE_SQRT && step.primitive <= TL_PRIMITIVE_ERF) ||
        step.primitive == TL_PRIMITIVE_POW || step.primitive == TL_PRIMITIVE_MUL_ADD ||
        (step.dtype == TL_COMPLEX128 && step.primitive >= TL_PRIMITIVE_MUL);
    if (noise_ == 0 || !may_differ) return exact.standard();
    const double error = step.dtype == TL_FLOAT32 ? 0x1p-21 : 0x1p-50;
    const auto moved = [&](double part) {
      return part * (random_() % 2 == 0 ? 1 + error : 1 - error);
    };
    return {moved(exact.re), moved(exact.im)};
  }

  const Program& program_;
  unsigned noise_;
  std::mt19937 random_;
};

}  // namespace

std::vector<tl_constant> estimate(const Program& program, std::span<const tl_constant> operands,
                                  unsigned noise) {
  std::vector<tl_constant> constants = program.constants;
  for (const auto [constant, operand] : program.parameters) constants[constant] = operands[operand];
  Estimator estimator(program, noise);
  for (const tl_instruction& step : program.instructions) estimator.run(step, operands, constants);
  std::vector<tl_constant> results;
  results.reserve(program.results.size());
  for (const std::int32_t value : program.results) results.push_back(estimator.values[value]);
  return results;
}

}  // namespace tl::core
