#pragma once

// Rows of numbers seen as a sequence of vectors, and sums and maxima along them.

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <tl/math.hpp>
#include <tl/prefetch.hpp>

namespace activations {

/// Two registers keep the processor busy, and pad a row less than four would.
template <class T>
using Lanes = tl::math::Vec<T, 2>;

/// Either one long row whose last vector is padded, or a row in each lane. Pass it by value: a
/// vector store could change anything in memory, as far as the compiler knows.
template <class T>
struct Line {
  using Vec = Lanes<T>;

  T* first;
  std::int64_t whole;  ///< vectors from `first`
  T* tail;             ///< one more, or null
  bool is_one_row;
  std::int64_t next;  ///< how far after `first` the next line lies, or 0

  std::int64_t size() const { return whole + (tail != nullptr ? 1 : 0); }
  Vec operator[](std::int64_t i) const { return Vec::load(place(i)); }
  void set(std::int64_t i, Vec value) const { value.store(place(i)); }
  /// For a pass that computes much, so that the passes which do not will find their data cached.
  void prefetch_next(std::int64_t i) const {
    tl::detail::prefetch(first + next + i * Vec::width, Vec::width * sizeof(T));
  }

 private:
  T* place(std::int64_t i) const { return i < whole ? first + i * Vec::width : tail; }
};

/// Joins `term(i)` pairwise over a range that is not empty, and shows each to `keep`. Inlining the
/// recursion would only slow the build.
template <class Term, class Join, class Keep>
[[gnu::noinline, gnu::flatten]] auto fold_terms(std::int64_t begin, std::int64_t end,
                                                const Term& shared_term, Join join,
                                                const Keep& shared_keep)
    -> decltype(shared_term(0)) {
  if (const std::int64_t middle = std::midpoint(begin, end); end - begin > 32) {
    const auto first_half = fold_terms(begin, middle, shared_term, join, shared_keep);
    return join(first_half, fold_terms(middle, end, shared_term, join, shared_keep));
  }
  const Term term = shared_term;
  const Keep keep = shared_keep;
  decltype(term(0)) total = Join::identity;
  for (; begin + 2 <= end; begin += 2) {
    const auto one = term(begin);
    const auto other = term(begin + 1);
    keep(begin, one);
    keep(begin + 1, other);
    total = join(total, join(one, other));
  }
  if (begin == end) return total;
  const auto last = term(begin);
  keep(begin, last);
  return join(total, last);
}

struct Add : std::plus<> {
  static constexpr double identity = 0;
};
/// It may miss a NaN.
struct Larger {
  static constexpr double identity = -tl::math::infinity<double>;
  auto operator()(auto a, auto b) const { return at_least(a, b); }
};
struct Forget {
  void operator()(std::int64_t /*i*/, auto /*term*/) const {}
};

/// In each lane, the sum of its row.
template <class T, class Term, class Keep = Forget>
Lanes<T> row_sum(Line<T> line, const Term& term, const Keep& keep = {}) {
  const auto sums = fold_terms(0, line.size(), term, Add(), keep);
  return line.is_one_row ? sum_of_lanes(sums) : sums;
}

template <class T>
Lanes<T> row_max(Line<T> line) {
  const auto element = [line](std::int64_t i) { return line[i]; };
  const auto maxima = fold_terms(0, line.size(), element, Larger(), Forget());
  return line.is_one_row ? max_of_lanes(maxima) : maxima;
}

}  // namespace activations
