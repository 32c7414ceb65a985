#pragma once

#include <tl/abi.h>

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tl/error.hpp"
#include "tl/half.hpp"

namespace tl {

enum class DType : tl_dtype {
  boolean = TL_BOOL,
  int8 = TL_INT8,
  int16 = TL_INT16,
  int32 = TL_INT32,
  int64 = TL_INT64,
  uint8 = TL_UINT8,
  uint16 = TL_UINT16,
  uint32 = TL_UINT32,
  uint64 = TL_UINT64,
  float16 = TL_FLOAT16,
  bfloat16 = TL_BFLOAT16,
  float32 = TL_FLOAT32,
  float64 = TL_FLOAT64,
  complex64 = TL_COMPLEX64,
  complex128 = TL_COMPLEX128,
};

namespace detail {

using ElementTypes = std::tuple<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t,
                                std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, Float16,
                                BFloat16, float, double, std::complex<float>, std::complex<double>>;

}  // namespace detail

inline constexpr std::size_t dtype_count = std::tuple_size_v<detail::ElementTypes>;

inline constexpr auto every_dtype = [] {
  std::array<DType, dtype_count> list{};
  for (std::size_t i = 0; i < dtype_count; ++i) list[i] = static_cast<DType>(i);
  return list;
}();

/// The C++ type of a dtype's elements.
template <DType D>
using ElementOf = std::tuple_element_t<static_cast<std::size_t>(D), detail::ElementTypes>;

template <class T>
inline constexpr DType dtype_of = []<std::size_t... I>(std::index_sequence<I...>) {
  static_assert((std::is_same_v<T, ElementOf<every_dtype[I]>> || ...), "not an element type");
  return static_cast<DType>(((std::is_same_v<T, ElementOf<every_dtype[I]>> ? I : 0) + ...));
}(std::make_index_sequence<dtype_count>{});

/// A set of dtypes. One dtype converts to the set that holds only it.
struct DTypes {
  tl_dtype_set bits = 0;

  constexpr DTypes() = default;
  constexpr DTypes(DType dtype) : bits(TL_DTYPE_BIT(static_cast<tl_dtype>(dtype))) {}
  constexpr explicit DTypes(tl_dtype_set set) : bits(set) {}

  constexpr bool contains(DType dtype) const { return (bits & DTypes(dtype).bits) != 0; }
  constexpr bool empty() const { return bits == 0; }
  friend constexpr bool operator==(DTypes, DTypes) = default;
};

constexpr DTypes operator|(DTypes a, DTypes b) { return DTypes(a.bits | b.bits); }
constexpr DTypes operator|(DType a, DType b) { return DTypes(a) | DTypes(b); }

namespace dtypes {
inline constexpr DTypes signed_integers = DType::int8 | DType::int16 | DType::int32 | DType::int64;
inline constexpr DTypes unsigned_integers =
    DType::uint8 | DType::uint16 | DType::uint32 | DType::uint64;
inline constexpr DTypes integers = signed_integers | unsigned_integers;
inline constexpr DTypes halves = DType::float16 | DType::bfloat16;
inline constexpr DTypes floats = halves | DType::float32 | DType::float64;
inline constexpr DTypes complexes = DType::complex64 | DType::complex128;
inline constexpr DTypes inexact = floats | complexes;  ///< those that can have a gradient
inline constexpr DTypes reals = integers | floats;
inline constexpr DTypes numbers = reals | complexes;
inline constexpr DTypes ordered = reals | DType::boolean;
inline constexpr DTypes all = numbers | DType::boolean;
}  // namespace dtypes

namespace detail {
// Inside the function, g++ would build it on the stack at each call.
inline constexpr std::array<std::uint8_t, dtype_count> element_sizes{1, 1, 2, 4, 8, 1, 2, 4,
                                                                     8, 2, 2, 4, 8, 8, 16};
}  // namespace detail

constexpr std::int64_t size_of(DType dtype) {
  return detail::element_sizes[static_cast<std::size_t>(dtype)];
}

/// The dtype in which arithmetic on `dtype` is done.
constexpr DType compute_dtype(DType dtype) {
  return dtypes::halves.contains(dtype) ? DType::float32 : dtype;
}

/// Of a float dtype, or of a complex one's parts. Any other dtype gets float64's.
constexpr double largest_finite(DType dtype) {
  if (dtype == DType::float16) return 65504;
  if (dtype == DType::bfloat16) return 0x1.fep127;
  if (dtype == DType::float32 || dtype == DType::complex64)
    return std::numeric_limits<float>::max();
  return std::numeric_limits<double>::max();
}

/// The unsigned dtype whose sums and products have a signed one's bits. Any other is its own.
constexpr DType wrapping_dtype(DType dtype) {
  return dtypes::signed_integers.contains(dtype)
             ? static_cast<DType>(static_cast<tl_dtype>(dtype) - TL_INT8 + TL_UINT8)
             : dtype;
}

constexpr std::string_view to_string(DType dtype) {
  constexpr std::array<std::string_view, dtype_count> names{
      "bool",   "int8",    "int16",    "int32",   "int64",   "uint8",     "uint16",    "uint32",
      "uint64", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"};
  return names[static_cast<std::size_t>(dtype)];
}

inline std::string to_string(DTypes set) {
  std::string text;
  for (const DType dtype : every_dtype) {
    if (set.contains(dtype)) text.append(text.empty() ? "" : ", ").append(to_string(dtype));
  }
  return text;
}

inline DType parse_dtype(std::string_view name) {
  for (const DType dtype : every_dtype) {
    if (to_string(dtype) == name) return dtype;
  }
  fail(ErrorKind::dtype, "'", name, "' is not a dtype; they are ", dtypes::all);
}

/// Calls `visitor.operator()<T>()` with the element type of `dtype`, which must be in `Allowed`.
template <DTypes Allowed = dtypes::all, class Visitor>
void visit(DType dtype, const Visitor& visitor) {
  if (!Allowed.contains(dtype)) fail(ErrorKind::dtype, "expected ", Allowed, "; got ", dtype);
  const auto attempt = [&]<DType D>() {
    if constexpr (Allowed.contains(D)) {
      if (dtype == D) visitor.template operator()<ElementOf<D>>();
    }
  };
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    (attempt.template operator()<every_dtype[I]>(), ...);
  }(std::make_index_sequence<dtype_count>{});
}

/// Calls `visitor.operator()<Size>()` with an element's bytes, for code that only moves elements.
template <class Visitor>
void visit_size(std::int64_t size, const Visitor& visitor) {
  switch (size) {
    case 1:
      return visitor.template operator()<1>();
    case 2:
      return visitor.template operator()<2>();
    case 4:
      return visitor.template operator()<4>();
    case 8:
      return visitor.template operator()<8>();
    default:
      return visitor.template operator()<16>();
  }
}

}  // namespace tl
