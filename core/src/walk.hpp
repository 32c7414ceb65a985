#pragma once

#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <cstdint>

#include "tl/description.hpp"
#include "tl/tensor.hpp"

namespace tl::core {

bool broadcasts_to(Dims from, Dims to);

/// A tensor's elements in the row-major order of a non-empty shape that it broadcasts to.
class Walk {
 public:
  Walk(const Tensor& tensor, Dims shape);

  bool is_constant() const { return axes_.size() == 1 && axes_[0].step == 0; }
  bool is_dense() const { return axes_.size() == 1 && axes_[0].step == size_; }
  /// After how many elements it repeats, or 0 if it does not.
  std::int64_t period() const {
    if (axes_.back().step != 0) return 0;
    std::int64_t count = 1;
    for (std::size_t axis = 0; axis + 1 < axes_.size(); ++axis) count *= axes_[axis].extent;
    return count;
  }
  bool repeats_every(std::int64_t length) const { return period() != 0 && length % period() == 0; }
  /// A length of up to `tile` after which it repeats, or else `tile`.
  std::int64_t fit_tile(std::int64_t tile) const;

  /// Elements `begin` to `begin + count`, if they are adjacent in memory. Otherwise null.
  std::byte* adjacent(std::int64_t begin, std::int64_t count) const {
    return is_dense() ? first_ + begin * size_ : adjacent_within_row(begin, count);
  }
  /// The same elements, wherever they are: in place, or gathered into `scratch`.
  const void* read(std::int64_t begin, std::int64_t count, void* scratch) const;
  void gather(std::int64_t begin, std::int64_t count, void* to) const;
  void scatter(std::int64_t begin, std::int64_t count, const void* from) const;

 private:
  struct Axis {
    std::int64_t extent;
    std::int64_t step;  // in bytes
  };

  std::byte* adjacent_within_row(std::int64_t begin, std::int64_t count) const;
  template <class Run>
  void for_each_run(std::int64_t begin, std::int64_t count, Run run) const;

  using CopyRun = void (*)(std::byte* to, std::int64_t to_step, const std::byte* from,
                           std::int64_t from_step, std::int64_t count);

  CopyRun copy_ = nullptr;
  std::byte* first_;
  std::int64_t size_;
  boost::container::small_vector<Axis, 4> axes_;  // innermost first, merged where they line up
};

}  // namespace tl::core
