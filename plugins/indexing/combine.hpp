#pragma once

// The kernels that write a dense tensor's windows into x, or read them back. Their tensors are
// contiguous.

#include <cstring>
#include <functional>
#include <memory>
#include <tl/reduction.hpp>

#include "placement.hpp"

namespace indexing {

/// Some elements in the wider type A. Only the blocks that are asked for are ever converted, so a
/// few updates of a long row cost little.
template <class T, class A>
class Widened {
 public:
  explicit Widened(std::span<T> elements)
      : elements_(elements),
        wide_(std::allocator<A>().allocate(elements.size())),
        is_loaded_(tl::divide_up(std::ssize(elements), block)) {}
  ~Widened() { std::allocator<A>().deallocate(wide_, elements_.size()); }
  Widened(const Widened&) = delete;
  Widened& operator=(const Widened&) = delete;

  A* reach(std::int64_t first, std::int64_t count) {
    for (std::size_t i = std::size_t(first) / block; i <= std::size_t(first + count - 1) / block;
         ++i) {
      if (is_loaded_[i] == 0) [[unlikely]]
        load(i);
    }
    return wide_ + first;
  }

  void store() const {
    for (std::size_t i = 0; i < is_loaded_.size(); ++i) {
      if (is_loaded_[i] != 0) convert_block(i, wide_, elements_.data());
    }
  }

 private:
  static constexpr std::size_t block = 256;

  [[gnu::noinline]] void load(std::size_t i) {
    is_loaded_[i] = 1;
    convert_block(i, elements_.data(), wide_);
  }

  template <class From, class To>
  void convert_block(std::size_t i, const From* from, To* to) const {
    const std::size_t end = std::min((i + 1) * block, elements_.size());
    for (std::size_t at = i * block; at < end; ++at) to[at] = tl::convert_element<To>(from[at]);
  }

  std::span<T> elements_;
  A* wide_;  // not initialised, so that its pages stay untouched
  std::vector<std::uint16_t> is_loaded_;
};

/// x = combine(x, update), computed in A and rounded once, however many updates meet.
template <class T, class A, class Combine>
void combine_in(const Placement& placement, const tl::MutableTensor& x, const tl::Tensor& updates,
                Combine combine) {
  const auto* from = static_cast<const T*>(updates.bytes());
  auto* to = static_cast<T*>(x.mutable_bytes());
  const auto apply = [=](A* __restrict target, Run run) {
    if (run.length == 1) {  // not worth entering a vector loop
      *target = combine(*target, tl::convert_element<A>(from[run.in_dense]));
      return;
    }
    for (std::int64_t i = 0; i < run.length; ++i)
      target[i] = combine(target[i], tl::convert_element<A>(from[run.in_dense + i]));
  };
  if constexpr (std::same_as<A, T>) {
    placement.for_each_run(Order::forwards, [=](Run run) { apply(to + run.in_x, run); });
  } else {
    placement.for_each_slab([&](const Placement::Slab& slab) {
      Widened<T, A> wide({to + slab.begin(), to + slab.end()});
      slab.for_each_run(Order::forwards, [&, origin = slab.begin()](Run run) {
        apply(wide.reach(run.in_x - origin, run.length), run);
      });
      wide.store();
    });
  }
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

/// Calls `move(in_x, in_dense, bytes)` for each run. It may write to whichever tensors are new.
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

}  // namespace indexing
