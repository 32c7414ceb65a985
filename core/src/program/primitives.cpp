#include "program/primitives.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "tensor/conversion.hpp"
#include "tl/math/complex.hpp"
#include "tl/math/integer.hpp"

namespace tl::core {
namespace primitives {
namespace {

using math::Complex, math::Integer;
using std::abs, std::ceil, std::copysign, std::cos, std::erf, std::exp, std::expm1, std::floor,
    std::fma, std::fmod, std::isnan, std::log, std::log1p, std::pow, std::sin, std::sqrt, std::tanh,
    std::trunc;
using enum Primitive::Result;

double round(double x) { return std::nearbyint(x); }
double sign(double x) { return x > 0 ? 1 : x < 0 ? -1 : x; }

constexpr DTypes bools = DType::boolean;
constexpr DTypes floats = DType::float32 | DType::float64;
constexpr DTypes complexes = DType::complex128;
constexpr DTypes ordered = dtypes::integers | floats;
constexpr DTypes analytic = floats | complexes;
constexpr DTypes number = ordered | complexes;

/// Reads the operands as Stored, and applies the function to them as Numbers.
template <class Stored, class Number, class Function, std::size_t... I>
tl_constant apply_as(const tl_constant* operands, DType dtype, DType result_dtype,
                     std::index_sequence<I...> /*positions*/) {
  const auto value = Function()(Number(element_as<Stored>(operands[I], dtype))...);
  if constexpr (requires { value.value; }) {
    return element_from(value.value, result_dtype);
  } else if constexpr (requires { value.standard(); }) {
    return element_from(value.standard(), result_dtype);
  } else {
    return element_from(value, result_dtype);
  }
}

/// Each kind of number is computed in its widest type, by the C library's functions.
template <int Arity, DTypes Takes, class Function>
constexpr Primitive row(std::int32_t abi_number, const char* name, Primitive::Result result,
                        Function /*body*/) {
  const auto evaluate = [](const tl_constant* operands, DType dtype, DType result_dtype) {
    tl_constant value{};
    visit<Takes>(dtype, [&]<class T> {
      using Whole = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
      using Stored = std::conditional_t<std::integral<T>, Whole,
                                        std::conditional_t<ComplexElement<T>, T, double>>;
      using Number = std::conditional_t<std::integral<T>, Integer<Whole>,
                                        std::conditional_t<ComplexElement<T>, Complex, double>>;
      value = apply_as<Stored, Number, Function>(operands, dtype, result_dtype,
                                                 std::make_index_sequence<Arity>());
    });
    return value;
  };
  return {abi_number, name, Arity, Takes, result, evaluate};
}

tl_constant choose(const tl_constant* operands, DType /*dtype*/, DType /*result_dtype*/) {
  return operands[element_as<bool>(operands[0], DType::boolean) ? 1 : 2];
}

constexpr std::array table{
    Primitive{TL_PRIMITIVE_SELECT, "select", 3, number | bools, same, choose},
    row<1, bools>(TL_PRIMITIVE_NOT, "not", same, [](auto a) { return a == 0; }),
    row<2, bools>(TL_PRIMITIVE_AND, "and", same, [](auto a, auto b) { return a != 0 && b != 0; }),
    row<2, bools>(TL_PRIMITIVE_OR, "or", same, [](auto a, auto b) { return a != 0 || b != 0; }),
    row<2, number>(TL_PRIMITIVE_EQUAL, "equal", boolean, [](auto a, auto b) { return a == b; }),
    row<2, ordered>(TL_PRIMITIVE_LESS, "less", boolean, [](auto a, auto b) { return a < b; }),
    row<2, ordered>(TL_PRIMITIVE_LESS_EQUAL, "less_equal", boolean,
                    [](auto a, auto b) { return a <= b; }),
    row<2, ordered>(TL_PRIMITIVE_REM, "rem", same, [](auto a, auto b) { return fmod(a, b); }),
    row<2, ordered>(TL_PRIMITIVE_MAXIMUM, "maximum", same,
                    [](auto a, auto b) { return a > b || isnan(a) ? a : b; }),
    row<2, ordered>(TL_PRIMITIVE_MINIMUM, "minimum", same,
                    [](auto a, auto b) { return a < b || isnan(a) ? a : b; }),
    row<1, ordered>(TL_PRIMITIVE_FLOOR, "floor", same, [](auto a) { return floor(a); }),
    row<1, ordered>(TL_PRIMITIVE_CEIL, "ceil", same, [](auto a) { return ceil(a); }),
    row<1, ordered>(TL_PRIMITIVE_TRUNC, "trunc", same, [](auto a) { return trunc(a); }),
    row<1, ordered>(TL_PRIMITIVE_ROUND, "round", same, [](auto a) { return round(a); }),
    row<2, number>(TL_PRIMITIVE_ADD, "add", same, [](auto a, auto b) { return a + b; }),
    row<2, number>(TL_PRIMITIVE_SUB, "sub", same, [](auto a, auto b) { return a - b; }),
    row<2, number>(TL_PRIMITIVE_MUL, "mul", same, [](auto a, auto b) { return a * b; }),
    row<2, number>(TL_PRIMITIVE_DIV, "div", same, [](auto a, auto b) { return a / b; }),
    row<2, number>(TL_PRIMITIVE_POW, "pow", approximate, [](auto a, auto b) { return pow(a, b); }),
    row<3, number>(TL_PRIMITIVE_FMA, "fma", same,
                   [](auto a, auto b, auto c) { return fma(a, b, c); }),
    row<1, number>(TL_PRIMITIVE_NEG, "neg", same, [](auto a) { return -a; }),
    row<1, number>(TL_PRIMITIVE_SIGN, "sign", same, [](auto a) { return sign(a); }),
    row<1, number>(TL_PRIMITIVE_ABS, "abs", real, [](auto a) { return abs(a); }),
    row<1, analytic>(TL_PRIMITIVE_SQRT, "sqrt", approximate, [](auto a) { return sqrt(a); }),
    row<1, analytic>(TL_PRIMITIVE_EXP, "exp", approximate, [](auto a) { return exp(a); }),
    row<1, analytic>(TL_PRIMITIVE_EXPM1, "expm1", approximate, [](auto a) { return expm1(a); }),
    row<1, analytic>(TL_PRIMITIVE_LOG, "log", approximate, [](auto a) { return log(a); }),
    row<1, analytic>(TL_PRIMITIVE_LOG1P, "log1p", approximate, [](auto a) { return log1p(a); }),
    row<1, analytic>(TL_PRIMITIVE_SIN, "sin", approximate, [](auto a) { return sin(a); }),
    row<1, analytic>(TL_PRIMITIVE_COS, "cos", approximate, [](auto a) { return cos(a); }),
    row<1, analytic>(TL_PRIMITIVE_TANH, "tanh", approximate, [](auto a) { return tanh(a); }),
    row<1, floats>(TL_PRIMITIVE_ERF, "erf", approximate, [](auto a) { return erf(a); }),
    row<2, floats>(TL_PRIMITIVE_COPYSIGN, "copysign", same,
                   [](auto a, auto b) { return copysign(a, b); }),
    row<3, floats>(TL_PRIMITIVE_MUL_ADD, "mul_add", approximate,
                   [](auto a, auto b, auto c) { return fma(a, b, c); }),
    row<1, complexes>(TL_PRIMITIVE_IMAG, "imag", real, [](auto a) { return a.im; }),
    row<2, DTypes(DType::float64)>(TL_PRIMITIVE_COMPLEX, "complex", complex,
                                   [](auto a, auto b) { return Complex(a, b); }),
};

}  // namespace
}  // namespace primitives

DType Primitive::result_dtype(DType operands) const {
  if (result == Result::boolean) return DType::boolean;
  if (result == Result::complex) return DType::complex128;
  return result == Result::real && operands == DType::complex128 ? DType::float64 : operands;
}

const Primitive& primitive_numbered(std::int32_t number) {
  const auto* found = std::ranges::find(primitives::table, number, &Primitive::number);
  if (found != primitives::table.end()) return *found;
  fail(ErrorKind::plugin, "its trace applies primitive ", number, ", which this host lacks");
}

}  // namespace tl::core
