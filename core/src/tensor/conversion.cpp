#include "tensor/conversion.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "base/vectors.hpp"
#include "tl/convert.hpp"
#include "tl/print.hpp"

#if TL_WIDE_VECTORS
#include <immintrin.h>
#endif

namespace tl::core {
namespace {

template <class From, class To>
void convert_run(const void* from, void* to, std::int64_t count) {
  // Compilers vectorise bytes, but not bools.
  using Source = std::conditional_t<std::same_as<From, bool>, std::uint8_t, From>;
  const auto* __restrict source = static_cast<const Source*>(from);
  auto* __restrict target = static_cast<To*>(to);
  for (std::int64_t i = 0; i < count; ++i) target[i] = convert_element<To>(source[i]);
}

#if TL_WIDE_VECTORS
/// With the processor's own instructions, also for the last few, since they keep a NaN's payload.
template <class From, class To>
[[TL_AVX2]] void convert_float16(const void* from, void* to, std::int64_t count) {
  const auto* source = static_cast<const From*>(from);
  auto* target = static_cast<To*>(to);
  std::int64_t i = 0;
  if constexpr (std::same_as<To, float>) {
    for (; i + 8 <= count; i += 8) {
      const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + i));
      _mm256_storeu_ps(target + i, _mm256_cvtph_ps(halves));
    }
    for (; i < count; ++i) target[i] = _cvtsh_ss(source[i].bits);
  } else {
    for (; i + 8 <= count; i += 8) {
      const __m128i halves =
          _mm256_cvtps_ph(_mm256_loadu_ps(source + i), _MM_FROUND_TO_NEAREST_INT);
      _mm_storeu_si128(reinterpret_cast<__m128i*>(target + i), halves);
    }
    for (; i < count; ++i) target[i].bits = _cvtss_sh(source[i], _MM_FROUND_TO_NEAREST_INT);
  }
}

template <class From, class To>
[[TL_AVX512]] void convert_float16_widely(const void* from, void* to, std::int64_t count) {
  const auto* source = static_cast<const From*>(from);
  auto* target = static_cast<To*>(to);
  constexpr __mmask16 all = 0xffff;  // without a mask, g++ 12 warns of its own header
  std::int64_t i = 0;
  for (; i + 16 <= count; i += 16) {
    if constexpr (std::same_as<To, float>) {
      _mm512_storeu_ps(target + i, _mm512_maskz_cvtph_ps(all, _mm256_loadu_epi16(source + i)));
    } else {
      const __m512 floats = _mm512_loadu_ps(source + i);
      _mm256_storeu_epi16(target + i,
                          _mm512_maskz_cvtps_ph(all, floats, _MM_FROUND_TO_NEAREST_INT));
    }
  }
  convert_float16<From, To>(source + i, target + i, count - i);
}
#endif

/// Only the conversions to and from float32 are built for each instruction set.
template <class From, class To>
Converter converter_on([[maybe_unused]] InstructionSet set) {
  constexpr DTypes pair = dtype_of<From> | dtype_of<To>;
#if TL_WIDE_VECTORS
  if constexpr (pair == (DType::float16 | DType::float32)) {
    if (set == InstructionSet::avx512) return convert_float16_widely<From, To>;
    return set == InstructionSet::baseline ? convert_run<From, To> : convert_float16<From, To>;
  } else
#endif
      if constexpr (pair.contains(DType::float32) && !ComplexElement<From> && !ComplexElement<To>) {
    return Vectorised<convert_run<From, To>>::on(set);
  } else {
    return convert_run<From, To>;
  }
}

template <class T, class Number>
bool fits(Number number) {
  using Limits = std::numeric_limits<T>;
  if constexpr (ComplexElement<T>) {
    const auto z = convert_element<std::complex<double>>(number);
    return fits<typename T::value_type>(z.real()) && fits<typename T::value_type>(z.imag());
  } else if constexpr (ComplexElement<Number>) {
    return number.imag() == 0 && fits<T>(number.real());
  } else if constexpr (!std::integral<T>) {
    return std::isfinite(convert_element<double>(convert_element<T>(number))) ||
           !std::isfinite(static_cast<double>(number));
  } else if constexpr (std::integral<Number>) {
    return std::cmp_greater_equal(number, +Limits::min()) &&
           std::cmp_less_equal(number, +Limits::max());
  } else {
    return number == std::trunc(number) && number >= static_cast<double>(Limits::min()) &&
           number < std::ldexp(1.0, Limits::digits);
  }
}

}  // namespace

Converter find_converter(DType from, DType to, InstructionSet set) {
  Converter found = nullptr;
  visit(from, [&]<class From> {
    visit(to, [&]<class To> {
      if constexpr (std::same_as<From, To>) {
        found = [](const void* source, void* target, std::int64_t count) {
          std::memcpy(target, source, count * sizeof(To));
        };
      } else {
        found = converter_on<From, To>(set);
      }
    });
  });
  return found;
}

tl_constant convert_one(const tl_constant& element, DType from, DType to) {
  using Bytes = std::array<std::byte, sizeof(tl_constant)>;
  alignas(tl_constant) const auto source = std::bit_cast<Bytes>(element);
  alignas(tl_constant) Bytes target{};
  find_converter(from, to)(source.data(), target.data(), 1);
  return std::bit_cast<tl_constant>(target);
}

void store_number(const tl_value& number, DType dtype, Fit fit, void* to) {
  const auto store = [&](auto value) {
    visit(dtype, [&]<class T> {
      if (fit == Fit::required && !fits<T>(value)) {
        fail(ErrorKind::dtype, "the number ", Value::from_abi(number), " does not fit ", dtype,
             "; cast the tensor to a dtype that holds it");
      }
      *static_cast<T*>(to) = convert_element<T>(value);
    });
  };
  switch (number.type) {
    case TL_VALUE_BOOL:
    case TL_VALUE_INT:
      return store(number.as.integer);
    case TL_VALUE_UINT:
      return store(number.as.unsigned_integer);
    case TL_VALUE_FLOAT:
      return store(number.as.real);
    case TL_VALUE_COMPLEX:
      return store(std::complex<double>(number.as.parts[0], number.as.parts[1]));
    default:
      fail(ErrorKind::argument, "expected a number, but got ", static_cast<ValueType>(number.type));
  }
}

}  // namespace tl::core
