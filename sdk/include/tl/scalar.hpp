#pragma once

#include <tl/abi.h>

#include <complex>
#include <concepts>
#include <cstdint>

namespace tl {

/// A plain number. It keeps its full precision until it meets a tensor and takes that dtype.
class Scalar {
 public:
  template <std::integral T>
  Scalar(T number) {
    const bool above_int64 = number > 0 && static_cast<std::int64_t>(number) < 0;
    raw_.type = above_int64 ? TL_VALUE_UINT : std::same_as<T, bool> ? TL_VALUE_BOOL : TL_VALUE_INT;
    raw_.as.integer = static_cast<std::int64_t>(+number);
  }

  Scalar(double number) {
    raw_.type = TL_VALUE_FLOAT;
    raw_.as.real = number;
  }

  template <class T>
  Scalar(std::complex<T> number) {
    raw_.type = TL_VALUE_COMPLEX;
    raw_.as.parts[0] = number.real();
    raw_.as.parts[1] = number.imag();
  }

  explicit Scalar(const tl_value& number) : raw_(number) {}

  const tl_value& abi() const { return raw_; }

 private:
  tl_value raw_{};
};

template <class T>
concept PlainNumber = std::convertible_to<T, Scalar>;

}  // namespace tl
