#pragma once

// What surrounds a generated kernel's arithmetic. Only NVRTC compiles this.

#include "elements.cuh"
#include "report.cuh"

namespace tl_cuda {

struct Constant {
  Uint64 words[2];
};

/// The inputs come before the outputs, and the innermost axis first. generated.cpp fills it in.
template <int Rank, int Operands, int Constants>
struct Arguments {
  FaultSite site;
  Int64 count;
  void* data[Operands];
  struct {
    Int64 extent;
    Int64 step[Operands];
  } axes[Rank];
  Constant constants[Constants];
};

/// Where `Width` adjacent elements are in each operand.
template <class Index, int Width, int Operands>
class Place {
 public:
  static constexpr int width = Width;

  template <int Rank, int Constants>
  __device__ Place(const Arguments<Rank, Operands, Constants>& arguments, Index position)
      : data_(arguments.data) {
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      const auto extent = static_cast<Index>(arguments.axes[axis].extent);
      const Index outer = axis + 1 < Rank ? position / extent : 0;
#pragma unroll
      for (int i = 0; i < Operands; ++i) {
        offsets_[i] +=
            (position - outer * extent) * static_cast<Index>(arguments.axes[axis].step[i]);
      }
      position = outer;
    }
  }

  template <class T>
  __device__ Pack<T, Width> load(int operand) const {
    return Pack<T, Width>::load(at<T>(operand));
  }

  /// For an operand that is broadcast along the innermost axis.
  template <class T>
  __device__ T load_one(int operand) const {
    return *at<T>(operand);
  }

  template <class T>
  __device__ void store(int operand, const Pack<T, Width>& pack) const {
    pack.store(at<T>(operand));
  }

 private:
  template <class T>
  __device__ T* at(int operand) const {
    return static_cast<T*>(data_[operand]) + offsets_[operand];
  }

  void* const* data_;
  Index offsets_[Operands] = {};
};

/// A thread takes one pack, or what is left at the end one element at a time.
template <class Index, int Width, int Rank, int Operands, int Constants, class Body>
__device__ void run_thread(const Arguments<Rank, Operands, Constants>& arguments, Body body) {
  const Index first = (static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x) * Width;
  const auto count = static_cast<Index>(arguments.count);
  if (first + Width <= count) return body(Place<Index, Width, Operands>(arguments, first));
  if constexpr (Width > 1 && Rank == 1) {
#pragma unroll 1
    for (Index i = first; i < count; ++i) body(Place<Index, 1, Operands>(arguments, i));
  }
}

template <RealType T>
__device__ T sign(T x) {
  return fabs(x) > 0 ? copysign(T(1), x) : x;
}

/// Integer arithmetic that wraps, as tl::math::Integer's does.
namespace integer {

template <class T>
__device__ auto wrapping(T x) {
  if constexpr (sizeof(T) == 8) {
    return static_cast<Uint64>(x);
  } else {
    return static_cast<unsigned>(x);
  }
}

template <class T>
__device__ T sign(T x) {
  return x > 0 ? 1 : x == 0 ? 0 : -1;
}

template <class T>
__device__ bool is_negative(T x) {
  return !(x > 0) && x != 0;
}

template <class T>
__device__ T divide(T a, T b, const FaultSite& site) {
  if (b == 0) report(site, 0, -1, 0);
  return b == 0 ? 0 : is_negative(b) && b == T(-1) ? 0 - wrapping(a) : a / b;
}

template <class T>
__device__ T remainder(T a, T b, const FaultSite& site) {
  return wrapping(a) - wrapping(divide(a, b, site)) * wrapping(b);
}

template <class T>
__device__ T power(T base, T exponent, const FaultSite& site) {
  auto factor = wrapping(is_negative(exponent) ? divide(T(1), base, site) : base);
  auto result = wrapping(T(1));
  for (auto bits = wrapping(exponent); bits != 0; bits >>= 1, factor *= factor) {
    if ((bits & 1) != 0) result *= factor;
  }
  return result;
}

}  // namespace integer
}  // namespace tl_cuda
