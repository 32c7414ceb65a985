#pragma once

// Each kind of number has several types: for the CPU, for derivatives and for tracing. An overload
// on one of these concepts serves them all.

#include <cstdint>

namespace tl::math {

enum class Kind : std::uint8_t { other, integer, real, complex };

struct Complex;

template <class N>
inline constexpr Kind kind_of = Kind::other;
template <class N>
  requires requires { N::kind; }
inline constexpr Kind kind_of<N> = N::kind;
template <>
inline constexpr Kind kind_of<Complex> = Kind::complex;

template <class N>
concept IntegerNumber = (kind_of<N> == Kind::integer);
template <class N>
concept RealNumber = (kind_of<N> == Kind::real);
template <class N>
concept ComplexNumber = (kind_of<N> == Kind::complex);

}  // namespace tl::math
