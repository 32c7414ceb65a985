#pragma once

// What each reduction does. `take` adds an element to a total, `join` two totals, and `next` is the
// reducer of those totals. A choice that costs a bandwidth-bound kernel nothing is a flag, and not
// another kernel.

#include <limits>

#include "arithmetic.cuh"

namespace tl_cuda {

template <class T>
struct Summer {
  using Element = T;
  using Total = Wide<T>;
  bool squares;

  __device__ Total start() const { return convert<Total>(-0.0); }
  __device__ Total take(Total total, T element, std::int64_t /*row*/) const {
    const auto x = convert<Total>(element);
    return total + (squares ? x * x : x);
  }
  __device__ Total join(Total a, Total b) const { return a + b; }
  Summer<Total> next() const { return {false}; }
};

template <class T>
struct Multiplier {
  using Element = T;
  using Total = Wide<T>;

  __device__ Total start() const { return convert<Total>(1); }
  __device__ Total take(Total total, T element, std::int64_t /*row*/) const {
    return total * convert<Total>(element);
  }
  __device__ Total join(Total a, Total b) const { return a * b; }
  Multiplier<Total> next() const { return {}; }
};

template <class T>
struct Extreme {
  using Element = T;
  using Total = Comparable<T>;
  Total loser;
  bool greatest;

  static Extreme of(bool greatest) {
    using Limits = std::numeric_limits<Total>;
    if constexpr (RealType<Total>) {
      return {greatest ? -Limits::infinity() : Limits::infinity(), greatest};
    } else {
      return {greatest ? Limits::min() : Limits::max(), greatest};
    }
  }

  __device__ Total start() const { return loser; }
  __device__ Total take(Total total, T element, std::int64_t /*row*/) const {
    return join(total, convert<Total>(element));
  }
  __device__ Total join(Total a, Total b) const {
    bool wins = greatest ? b > a : b < a;
    if constexpr (RealType<Total>) wins = wins || isnan(b);
    return wins ? b : a;
  }
  Extreme<Total> next() const { return {loser, greatest}; }
};

/// An element of any dtype by its place in that dtype's order, in which NaN is last.
struct alignas(16) Candidate {
  std::uint64_t rank;
  std::int64_t index;
};

template <class T>
__device__ std::uint64_t rank_of(T x) {
  if constexpr (RealType<T>) {
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);
    const auto bits = from_bits<Bits>(x + 0);  // -0 ties with 0
    return isnan(x) ? ~Bits{0} : (bits & sign) != 0 ? ~bits : bits | sign;
  } else if constexpr (std::is_signed_v<T>) {
    return static_cast<std::uint64_t>(std::int64_t{x}) ^ (std::uint64_t{1} << 63);
  } else {
    return x;
  }
}

template <class T>
struct FirstMaximum {
  using Element = T;
  using Total = Candidate;

  __device__ Total start() const { return {0, INT64_MAX}; }
  __device__ Total take(Total total, T element, [[maybe_unused]] std::int64_t row) const {
    if constexpr (is_same<T, Candidate>) {
      return join(total, element);
    } else {
      return join(total, {rank_of(convert<Comparable<T>>(element)), row});
    }
  }
  __device__ Total join(Total a, Total b) const {
    return b.rank > a.rank || (b.rank == a.rank && b.index < a.index) ? b : a;
  }
  FirstMaximum<Candidate> next() const { return {}; }
};

/// Where a pass leaves its totals: as they are for another pass, or as the op's result.
struct Sink {
  void* data;
  bool is_last;
  tl::DType dtype;
  int size;
  double divisor;

  template <class Total>
  __device__ void put(std::int64_t i, Total total) const {
    if (!is_last) return put_as<Total>(i, total);
    if constexpr (is_same<Total, Candidate>) {
      put_as<std::int64_t>(i, total.index);
    } else if constexpr (ComplexType<Total>) {
      const Total mean{total.re / divisor, total.im / divisor};
      size == 8 ? put_as<Complex<float>>(i, mean) : put_as<Total>(i, mean);
    } else if constexpr (RealType<Total>) {
      const double mean = divisor == 1 ? total : total / divisor;
      if (size == 2)
        return dtype == tl::DType::float16 ? put_as<Half>(i, mean) : put_as<BFloat>(i, mean);
      size == 4 ? put_as<float>(i, mean) : put_as<double>(i, mean);
    } else if (size == sizeof(Total)) {
      put_as<Total>(i, total);
    } else {
      size == 1 ? put_as<std::uint8_t>(i, total) : put_as<std::uint16_t>(i, total);
    }
  }

 private:
  template <class To, class From>
  __device__ void put_as(std::int64_t i, From value) const {
    static_cast<To*>(data)[i] = convert<To>(value);
  }
};

}  // namespace tl_cuda
