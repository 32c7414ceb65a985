#pragma once

// Elements on a GPU. NVRTC compiles this too, so it includes nothing of the standard library.

#include <intrinsics.cuh>

namespace tl_cuda {

using Int64 = long long;
using Uint64 = unsigned long long;

struct Half {
  unsigned short bits;
};

struct BFloat {
  unsigned short bits;
};

template <class T>
struct alignas(2 * sizeof(T)) Complex {
  T re;
  T im;

  __device__ T real() const { return re; }
  __device__ T imag() const { return im; }
};

template <class A, class B>
inline constexpr bool is_same = false;
template <class A>
inline constexpr bool is_same<A, A> = true;

template <class T>
concept HalfType = is_same<T, Half> || is_same<T, BFloat>;
template <class T>
concept RealType = is_same<T, float> || is_same<T, double>;
template <class T>
concept ComplexType = is_same<T, Complex<float>> || is_same<T, Complex<double>>;
template <class T>
concept IntegerType = requires(T x) { x % x; };

template <class To, class From>
__device__ To from_bits(const From& from) {
  static_assert(sizeof(To) <= sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

/// An inexact value rounded to an odd significand rounds to a narrower type as the original would.
template <class T>
__device__ float round_to_odd(T value) {
  float truncated = 0;
  if constexpr (is_same<T, Int64>) {
    truncated = __ll2float_rz(value);
  } else if constexpr (is_same<T, Uint64>) {
    truncated = __ull2float_rz(value);
  } else {
    truncated = __double2float_rz(static_cast<double>(value));
  }
  return from_bits<float>(from_bits<unsigned>(truncated) | (static_cast<T>(truncated) != value));
}

template <class To, class From>
__device__ To saturate(From value) {
  constexpr bool is_signed = To(-1) < To(0);
  constexpr auto most = static_cast<To>(~Uint64{0} >> (64 - 8 * sizeof(To) + is_signed));
  constexpr auto least = static_cast<To>(~most);
  if (isnan(value)) return 0;
  if (value <= static_cast<From>(least)) return least;
  return value >= static_cast<From>(most) ? most : static_cast<To>(value);
}

__device__ inline BFloat to_bfloat(float value) {
  const auto bits = from_bits<unsigned>(value);
  const unsigned rounded = isnan(value) ? bits | 0x400000U : bits + 0x7fffU + ((bits >> 16) & 1U);
  return {static_cast<unsigned short>(rounded >> 16)};
}

/// As the `cast` op.
template <class To, class From>
__device__ To convert(From value) {
  if constexpr (is_same<To, From>) {
    return value;
  } else if constexpr (is_same<From, Half>) {
    return convert<To>(half_to_float(value.bits));
  } else if constexpr (is_same<From, BFloat>) {
    return convert<To>(from_bits<float>(unsigned{value.bits} << 16));
  } else if constexpr (ComplexType<From> && is_same<To, bool>) {
    return value.re != 0 || value.im != 0;
  } else if constexpr (ComplexType<From> && ComplexType<To>) {
    return {static_cast<decltype(To::re)>(value.re), static_cast<decltype(To::re)>(value.im)};
  } else if constexpr (ComplexType<From>) {
    return convert<To>(value.re);
  } else if constexpr (ComplexType<To>) {
    return {static_cast<decltype(To::re)>(value), 0};
  } else if constexpr (HalfType<To> && !is_same<From, float>) {
    return convert<To>(round_to_odd(value));
  } else if constexpr (is_same<To, Half>) {
    return {float_to_half(value)};
  } else if constexpr (is_same<To, BFloat>) {
    return to_bfloat(value);
  } else if constexpr (IntegerType<To> && !is_same<To, bool> && RealType<From>) {
    return saturate<To>(value);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): an int8 is a number
  }
}

/// NaN if either is, and +0 is above -0.
template <class T>
__device__ T maximum(T a, T b) {
  if constexpr (RealType<T>) {
    if (a == b) return signbit(a) ? b : a;
    if (isnan(a)) return a;
  }
  return a > b ? a : b;
}

template <class T>
__device__ T minimum(T a, T b) {
  if constexpr (RealType<T>) {
    if (a == b) return signbit(a) ? a : b;
    if (isnan(a)) return a;
  }
  return a < b ? a : b;
}

/// What one access of so many bytes moves.
template <int Bytes>
struct alignas(Bytes) Unit {
  unsigned words[Bytes / 4];
};
template <>
struct Unit<2> {
  unsigned short word;
};
template <>
struct Unit<1> {
  unsigned char word;
};

/// Adjacent elements that one access moves.
template <class T, int Width>
struct Pack {
  using Bits = Unit<Width * sizeof(T)>;
  T lanes[Width];

  __device__ static Pack load(const T* aligned) {
    const Bits bits = *reinterpret_cast<const Bits*>(aligned);
    return from_bits<Pack>(bits);
  }
  __device__ void store(T* aligned) const {
    *reinterpret_cast<Bits*>(aligned) = from_bits<Bits>(*this);
  }
};

}  // namespace tl_cuda
