#pragma once

#include <tl/abi.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace indexing {

/// A position in two arrays at once, or a step between two such.
struct Offsets {
  std::int64_t a;
  std::int64_t b;

  Offsets operator+(Offsets other) const { return {a + other.a, b + other.b}; }
  Offsets operator*(std::int64_t times) const { return {a * times, b * times}; }
  bool operator==(const Offsets&) const = default;
};

/// Nested loops, none of them empty, that step through two arrays. Those that line up are merged.
class Nest {
 public:
  Nest() { loops_[0] = {1, {1, 1}}; }

  /// Adds a loop inside the others.
  void add(std::int64_t extent, Offsets step) {
    if (extent == 1) return;
    Loop& last = loops_[inner_];
    if (count_ == 1 || last.step == step * extent) {
      last = {last.extent * extent, step};
    } else {
      loops_[++inner_] = {extent, step};
    }
    count_ *= extent;
  }

  std::int64_t count() const { return count_; }
  bool is_one_row() const { return inner_ == 0; }
  Offsets inner_step() const { return loops_[inner_].step; }

  Offsets at(std::int64_t position) const {
    Offsets offsets{};
    for (std::size_t i = inner_; i > 0; position /= loops_[i--].extent) {
      offsets = offsets + loops_[i].step * (position % loops_[i].extent);
    }
    return offsets + loops_[0].step * position;
  }

  /// Calls `visit(offsets, length)` for each stretch of the innermost loop within the positions.
  template <class Visit>
  void for_each_row(std::int64_t begin, std::int64_t end, Visit visit) const {
    const Loop& inner = loops_[inner_];
    if (inner_ == 0) return visit(inner.step * begin, end - begin);
    std::array<std::int64_t, TL_MAX_RANK> index;
    std::int64_t rest = begin;
    for (std::size_t i = inner_ + 1; i-- > 0; rest /= loops_[i].extent)
      index[i] = rest % loops_[i].extent;
    std::int64_t column = index[inner_];
    for (Offsets row = at(begin - column); begin < end; column = 0) {
      const std::int64_t length = std::min(inner.extent - column, end - begin);
      visit(row + inner.step * column, length);
      begin += length;
      for (std::size_t i = inner_; i-- > 0;) {
        row = row + loops_[i].step;
        if (++index[i] < loops_[i].extent) break;
        row = row + loops_[i].step * -loops_[i].extent;
        index[i] = 0;
      }
    }
  }

 private:
  struct Loop {
    std::int64_t extent;
    Offsets step;
  };

  std::array<Loop, TL_MAX_RANK> loops_;
  std::size_t inner_ = 0;
  std::int64_t count_ = 1;
};

}  // namespace indexing
