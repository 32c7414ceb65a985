#pragma once

// In place of the plugin's PTX, and of what nvcc and NVRTC declare themselves.

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's
inline void __threadfence_system() {}

template <class T>
float rounded_toward_zero(T value) {
  const auto nearest = static_cast<float>(value);
  const bool overshot = __builtin_fabsl(nearest) > __builtin_fabsl(static_cast<long double>(value));
  return overshot ? __builtin_nextafterf(nearest, 0) : nearest;
}

inline float __double2float_rz(double value) { return rounded_toward_zero(value); }
inline float __ll2float_rz(long long value) { return rounded_toward_zero(value); }
inline float __ull2float_rz(unsigned long long value) { return rounded_toward_zero(value); }

// NOLINTEND(bugprone-reserved-identifier)

namespace tl_cuda {

inline float half_to_float(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }

inline unsigned short float_to_half(float value) {
  return __builtin_bit_cast(unsigned short, static_cast<_Float16>(value));
}

}  // namespace tl_cuda
