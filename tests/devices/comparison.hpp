#pragma once

// For tests of the device that TL_TEST_DEVICE names, with the CPU as the oracle.

#include "plugins/samples.hpp"

namespace test {

/// Without an index.
std::string device_name();
/// Every device of that name.
const std::vector<tl::Device>& devices();
inline const tl::Device& device() { return devices().front(); }

/// Those that it computes in.
tl::DTypes device_dtypes();
inline DType widest_float() {
  return device_dtypes().contains(DType::float64) ? DType::float64 : DType::float32;
}

/// TL_TEST_SWEEP asks for every dtype, on every device, in place of a sample.
bool is_sweep();

/// The whole storage, and the same view of it.
Tensor with_same_layout(const Tensor& x, const tl::Device& target = device());

struct Tolerance {
  double ulps = 0;
  double of_at_least = 0;   ///< for a result that is a difference of terms this large
  bool signs_zeros = true;  ///< with no ULP to spare, whether -0 differs from 0
};

/// For products of whole numbers. The sign of a zero sum is BLAS's own affair.
inline constexpr Tolerance exact_sums{.signs_zeros = false};

/// Empty if they agree. NaN matches NaN.
std::string disagreement(const Tensor& got, const Tensor& want, Tolerance tolerance = {});

/// Runs an op forward and backward on the CPU and on the device, and checks that they agree.
void check_against_cpu(const std::string& op, const Tensors& inputs,
                       const tl::Attributes& attributes = {}, Tolerance tolerance = {},
                       const tl::Device& target = device());

}  // namespace test
