#pragma once

// The kernels that write a dense tensor's windows into x, or read them back. Their tensors are
// contiguous.

#include <cstring>
#include <functional>
#include <memory>
#include <tl/reduction.hpp>

#include "placement.hpp"

namespace indexing {

/// x = combine(x, update), computed in A and rounded once, however many updates meet.
template <class T, class A, class Combine>
void combine_in(const Placement& placement, const tl::MutableTensor& x, const tl::Tensor& updates,
                Combine combine) {
  const auto* from = static_cast<const T*>(updates.bytes());
  auto* to = static_cast<T*>(x.mutable_bytes());
  placement.for_each_slab([&](const Placement::Slab& slab) {
    const std::span elements(to + slab.begin(), to + slab.end());
    const auto apply = [&, origin = slab.begin()](A* work) {
      slab.for_each_run(Order::forwards, [=](Run run) {
        A* __restrict target = work + (run.in_x - origin);
        for (std::int64_t i = 0; i < run.length; ++i) {
          target[i] = combine(target[i], tl::convert_element<A>(from[run.in_dense + i]));
        }
      });
    };
    if constexpr (std::same_as<A, T>) {
      apply(elements.data());
    } else {
      const auto wide = std::make_unique_for_overwrite<A[]>(elements.size());
      for (std::size_t i = 0; i < elements.size(); ++i)
        wide[i] = tl::convert_element<A>(elements[i]);
      apply(wide.get());
      for (std::size_t i = 0; i < elements.size(); ++i)
        elements[i] = tl::convert_element<T>(wide[i]);
    }
  });
}

/// For `std::plus` or `std::multiplies`, which are "or" and "and" for bools.
template <class Operation>
void accumulate(const Placement& placement, const tl::MutableTensor& x, const tl::Tensor& updates) {
  constexpr auto kinds = tl::DType::boolean | tl::dtypes::unsigned_integers | tl::dtypes::inexact;
  tl::visit<kinds>(tl::wrapping_dtype(x.dtype()), [&]<class T> {
    using Wide = tl::Accumulator<T>;
    using A = std::conditional_t<std::integral<T>, T, Wide>;
    combine_in<T, A>(placement, x, updates,
                     [](Wide a, Wide b) { return static_cast<A>(Operation()(a, b)); });
  });
}

/// For `std::less` or `std::greater`. As in `minimum` and `maximum`, NaN wins and -0 is below 0.
template <class Beats>
void keep_best(const Placement& placement, const tl::MutableTensor& x, const tl::Tensor& updates) {
  tl::visit<tl::dtypes::ordered>(x.dtype(), [&]<class T> {
    combine_in<T, T>(placement, x, updates, [](T old, T update) {
      if constexpr (std::integral<T>) {
        return Beats()(update, old) ? update : old;
      } else {
        const auto [a, b] = std::pair{+old, +update};
        const bool wins = Beats()(b, a) || std::isnan(b) ||
                          (a == b && Beats()(!std::signbit(b), !std::signbit(a)));
        return wins ? update : old;
      }
    });
  });
}

/// Calls `move(in_x, in_dense, bytes)` for each run.
template <class Move>
void move_runs(const Placement& placement, Order order, const tl::Tensor& x,
               const tl::Tensor& dense, Move move) {
  auto* x_bytes = static_cast<std::byte*>(const_cast<void*>(x.bytes()));
  auto* dense_bytes = static_cast<std::byte*>(const_cast<void*>(dense.bytes()));
  tl::visit_size(tl::size_of(x.dtype()), [&]<std::int64_t Size> {
    placement.for_each_run(order, [=](Run run) {
      // A known size needs no call to memcpy.
      if (run.length == 1)
        return move(x_bytes + run.in_x * Size, dense_bytes + run.in_dense * Size, Size);
      move(x_bytes + run.in_x * Size, dense_bytes + run.in_dense * Size, run.length * Size);
    });
  });
}

inline void replace(const Placement& placement, const tl::MutableTensor& x,
                    const tl::Tensor& updates) {
  move_runs(placement, Order::forwards, x, updates,
            [](void* in_x, const void* in_dense, std::size_t bytes) {
              std::memcpy(in_x, in_dense, bytes);
            });
}

/// The element of x at each update's place, or 0 for an update that falls outside.
inline tl::Tensor collect(const Placement& placement, const tl::Tensor& x, tl::Dims dense_shape) {
  tl::MutableTensor dense = tl::empty_like(x, dense_shape, x.dtype());
  dense.fill(0);
  move_runs(placement, Order::forwards, x.contiguous(), dense,
            [](const void* in_x, void* in_dense, std::size_t bytes) {
              std::memcpy(in_dense, in_x, bytes);
            });
  return dense;
}

}  // namespace indexing
