#pragma once

#include <concepts>
#include <cstdint>

#include "tl/convert.hpp"
#include "tl/parallel.hpp"
#include "tl/tensor.hpp"

namespace tl {

/// Sets each `out[i]` to `function(i, inputs[i]...)`, on the registry's threads. The tensors are
/// contiguous, and of one shape and float dtype. The function takes and returns doubles.
template <class Function, std::derived_from<Tensor>... Inputs>
void transform(const MutableTensor& out, const Function& function, const Inputs&... inputs) {
  if (((inputs.shape() != out.shape()) || ...))
    fail(ErrorKind::shape, "transform needs inputs of the output's shape, ", out.shape());
  visit<dtypes::floats>(out.dtype(), [&]<class T> {
    [&, y = out.mutable_span<T>()](const auto... x) {
      parallel_for(out.host(), out.numel(), parallel_grain, [&](auto begin, auto end) {
        for (std::int64_t i = begin; i < end; ++i)
          y[i] = convert_element<T, double>(function(i, double{x[i]}...));
      });
    }(inputs.template span<T>()...);
  });
}

/// The number at `index` of a random sequence in [0, 1), so that neither threads nor a second pass
/// can change it. It is SplitMix64, started from a hash of the seed.
constexpr double uniform_at(std::uint64_t seed, std::uint64_t index) {
  const auto mix = [](std::uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  };
  return static_cast<double>(mix(mix(seed) + (index + 1) * 0x9e3779b97f4a7c15) >> 11) * 0x1p-53;
}

}  // namespace tl
