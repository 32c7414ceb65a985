// A team reads its row three times, twice from the cache. The backward pass starts from x again:
// that moves no more bytes than a saved result would, and a half type's has too few digits.

#include "reducers.cuh"
#include "softmax.hpp"
#include "team.cuh"

namespace tl_cuda {
namespace {

/// e^(x - top), with what the subtraction rounds away put back: it is worth up to 64 ULP.
template <class Real>
__device__ Real exp_below(Real x, Real top) {
  const Real difference = x - top;
  const Real x_as_used = difference + top;
  const Real lost = (x - x_as_used) + ((x_as_used - difference) - top);
  const Real e = exp(difference);
  return e > 0 ? fma(e, lost, e) : e;
}

/// The maximum's own terms, which are 1, are kept apart so that they do not swallow the small ones.
struct Exponentials {
  double ties;
  double rest;
};

/// A sum of upstream gradients, and the same scaled down, for where it overflows.
struct GuardedSum {
  static constexpr double scale = 0x1p-64;
  double plain;
  double scaled;
};

template <class T>
struct Row {
  using Real = Comparable<T>;
  static constexpr int width = pack_width<T>;

  const T* x;
  std::int64_t length;  // 0 for a team past the last row
  Team team;
  Real top;
  Exponentials sums{};

  __device__ Row(const T* first, std::int64_t count, Team members)
      : x(first), length(count), team(members), top(-INFINITY) {
    const Extreme<T> greatest{top, true};
    team.read(x, length, [&](T element, std::int64_t) { top = greatest.take(top, element, 0); });
    top = team.join(top, [&](Real a, Real b) { return greatest.join(a, b); });

    std::int64_t ties = 0;
    team.read(x, length, [&](T element, std::int64_t) {
      // An infinite top is not at a distance of 0 from itself, and so makes the row NaN.
      const bool is_top = convert<Real>(element) - top == 0;
      ties += is_top ? 1 : 0;
      sums.rest += is_top ? 0 : exponential(element);
    });
    sums.ties = static_cast<double>(ties);
    sums = team.join(sums, [](Exponentials a, Exponentials b) {
      return Exponentials{a.ties + b.ties, a.rest + b.rest};
    });
  }

  __device__ Real exponential(T element) const { return exp_below(convert<Real>(element), top); }
  __device__ Real reciprocal_sum() const { return 1 / static_cast<Real>(sums.ties + sums.rest); }

  /// Calls `visit(x, g)` for this thread's elements, and if there is a target stores the results.
  template <class Visit>
  __device__ void map(const T* upstream, T* target, const Visit& visit) const {
    team.for_each_pack<width>(length, [&](std::int64_t at, int count) {
      auto pack = load_pack<width>(x + at, count);
      const auto given = upstream != nullptr ? load_pack<width>(upstream + at, count) : pack;
#pragma unroll
      for (int i = 0; i < width; ++i) {
        if (i < count)
          pack.lanes[i] = convert<T>(visit(pack.lanes[i], convert<Real>(given.lanes[i])));
      }
      if (target != nullptr) store_pack(target + at, count, pack);
    });
  }
};

template <class T, bool Backward>
struct Softmax {
  using Real = Comparable<T>;

  T* target;
  const T* x;
  const T* upstream;
  std::int64_t rows;
  std::int64_t length;
  Team team;
  bool is_log;

  __device__ void operator()() const {
    const bool has_row = team.number() < rows;
    const std::int64_t first = has_row ? team.number() * length : 0;
    const Row<T> row(x + first, has_row ? length : 0, team);
    if constexpr (Backward) {
      differentiate(row, upstream + first, target + first);
    } else if (is_log) {
      const Real log_sum = log1p(static_cast<Real>(row.sums.ties - 1 + row.sums.rest));
      row.map(nullptr, target + first,
              [&](T element, Real) { return (convert<Real>(element) - row.top) - log_sum; });
    } else {
      const Real share = row.reciprocal_sum();
      row.map(nullptr, target + first,
              [&](T element, Real) { return row.exponential(element) * share; });
    }
  }

  /// With y the softmax: g y - y sum(g y), or for its logarithm g - y sum(g).
  __device__ void differentiate(const Row<T>& row, const T* given, T* gradient) const {
    const Real share = row.reciprocal_sum();
    GuardedSum sum{};
    row.map(given, nullptr, [&](T element, Real g) {
      const double term = is_log ? g : g * (row.exponential(element) * share);
      sum = {sum.plain + term, sum.scaled + term * GuardedSum::scale};
      return g;
    });
    sum = team.join(sum, [](GuardedSum a, GuardedSum b) {
      return GuardedSum{a.plain + b.plain, a.scaled + b.scaled};
    });

    const bool fits = isfinite(static_cast<Real>(sum.plain));
    const auto scale = static_cast<Real>(fits ? 1 : GuardedSum::scale);
    const auto total = static_cast<Real>(fits ? sum.plain : sum.scaled);
    const Real unscale = 1 / scale;
    row.map(given, gradient, [&](T element, Real g) {
      const Real y = row.exponential(element) * share;
      return ((is_log ? g * scale : y * (g * scale)) - y * total) * unscale;
    });
  }
};

}  // namespace

void softmax_rows(const tl::MutableTensor& target, const tl::Tensor& x, bool is_log,
                  const tl::Tensor& upstream) {
  if (x.numel() == 0) return;
  const std::int64_t length = x.shape(-1);
  const std::int64_t rows = x.numel() / length;
  tl::visit<tl::dtypes::floats>(x.dtype(), [&]<class Element> {
    using T = Stored<Element>;
    const Team team = Team::for_row<T>(length);
    T* to = writable<T>(target);
    if (upstream.defined()) {
      launch_blocks(
          x, rows * team.size,
          Softmax<T, true>{to, elements<T>(x), elements<T>(upstream), rows, length, team, is_log});
    } else {
      launch_blocks(x, rows * team.size,
                    Softmax<T, false>{to, elements<T>(x), nullptr, rows, length, team, is_log});
    }
  });
}

}  // namespace tl_cuda
