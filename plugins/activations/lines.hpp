#pragma once

// Two ways to see rows of numbers as a sequence of vectors. T is const for an input; an output is
// complete once it is destroyed.

#include <algorithm>
#include <array>
#include <numeric>
#include <tl/math.hpp>
#include <tl/tensor.hpp>

namespace activations {

/// One long row, whose last vector is padded.
template <class T>
class Row {
 public:
  using Number = std::remove_const_t<T>;
  using Vec = tl::math::Vec<Number>;
  static constexpr std::int64_t rows_at_once = 1;

  Row(T* first, std::int64_t length, std::int64_t /*rows*/, Number padding = 0)
      : first_(first), whole_(length / Vec::width), rest_(length % Vec::width) {
    tail_.fill(padding);
    if constexpr (std::is_const_v<T>)
      std::copy_n(first_ + whole_ * Vec::width, rest_, tail_.data());
  }
  ~Row() {
    if constexpr (!std::is_const_v<T>)
      std::copy_n(tail_.data(), rest_, first_ + whole_ * Vec::width);
  }
  Row(const Row&) = delete;
  Row& operator=(const Row&) = delete;

  std::int64_t size() const { return whole_ + (rest_ != 0 ? 1 : 0); }
  Vec operator[](std::int64_t i) const {
    return Vec::load(i < whole_ ? first_ + i * Vec::width : tail_.data());
  }
  void set(std::int64_t i, Vec value) {
    value.store(i < whole_ ? first_ + i * Vec::width : tail_.data());
  }

  // From each lane's sum or maximum, that of its row.
  static Vec row_sum(Vec sums) {
    const auto lanes = sums.lanes();
    return std::reduce(lanes.begin(), lanes.end(), 0.0, std::plus<double>());
  }
  static Vec row_max(Vec maxima) {
    const auto lanes = maxima.lanes();
    return std::reduce(lanes.begin(), lanes.end(), lanes[0],
                       [](auto a, auto b) { return std::max(a, b); });
  }

 private:
  T* first_;
  std::int64_t whole_;
  std::int64_t rest_;
  std::array<Number, Vec::width> tail_;
};

inline constexpr std::int64_t longest_panel = 48;

/// Several short rows, one in each lane.
template <class T>
class Panel {
 public:
  using Number = std::remove_const_t<T>;
  using Vec = tl::math::Vec<Number>;
  static constexpr std::int64_t rows_at_once = Vec::width;

  Panel(T* first, std::int64_t length, std::int64_t rows, Number /*padding*/ = 0)
      : first_(first), length_(length), rows_(rows) {
    if constexpr (std::is_const_v<T>) {
      for (std::int64_t lane = 0; lane < Vec::width; ++lane) {
        const T* row = first + std::min(lane, rows - 1) * length;
        for (std::int64_t i = 0; i < length; ++i) vectors_[i][lane] = row[i];
      }
    }
  }
  ~Panel() {
    if constexpr (!std::is_const_v<T>) {
      for (std::int64_t lane = 0; lane < rows_; ++lane) {
        for (std::int64_t i = 0; i < length_; ++i) first_[lane * length_ + i] = vectors_[i][lane];
      }
    }
  }
  Panel(const Panel&) = delete;
  Panel& operator=(const Panel&) = delete;

  std::int64_t size() const { return length_; }
  Vec operator[](std::int64_t i) const { return Vec::load(vectors_[i].data()); }
  void set(std::int64_t i, Vec value) { value.store(vectors_[i].data()); }

  static Vec row_sum(Vec sums) { return sums; }
  static Vec row_max(Vec maxima) { return maxima; }

 private:
  T* first_;
  std::int64_t length_;
  std::int64_t rows_;
  std::array<std::array<Number, Vec::width>, longest_panel> vectors_;
};

/// Some adjacent rows of a contiguous tensor.
struct Rows {
  std::int64_t offset;
  std::int64_t length;
  std::int64_t count;

  template <template <class> class Line, class T>
  Line<const T> of(const tl::Tensor& x, T padding = 0) const {
    return {x.data<T>() + offset, length, count, padding};
  }
};

/// The pairwise sum of `term(i)` over a range that is not empty. Inlining the recursion would only
/// slow the build.
template <class Term>
[[gnu::noinline]] auto sum_terms(std::int64_t begin, std::int64_t end, const Term& term)
    -> decltype(term(0)) {
  if (const std::int64_t middle = std::midpoint(begin, end); end - begin > 16) {
    const auto first_half = sum_terms(begin, middle, term);
    return first_half + sum_terms(middle, end, term);
  }
  decltype(term(0)) sum{};
  for (; begin < end; ++begin) sum = sum + term(begin);
  return sum;
}

template <class Line, class Term>
auto row_sum(const Line& line, const Term& term) {
  return Line::row_sum(sum_terms(0, line.size(), term));
}

/// It may miss a NaN.
template <class Line>
auto row_max(const Line& line) {
  auto best = line[0];
  auto other = line[line.size() - 1];
  for (std::int64_t i = 1; i + 1 < line.size(); i += 2) {
    best = at_least(best, line[i]);
    other = at_least(other, line[i + 1]);
  }
  return Line::row_max(at_least(best, other));
}

}  // namespace activations
