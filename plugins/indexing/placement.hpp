#pragma once

// Which elements of a contiguous x meet which of a contiguous dense tensor. x is cut into slabs,
// each of which belongs to one task and meets its windows in order. So no two threads write one
// element, and the thread count changes no bit.

#include <functional>
#include <numeric>
#include <vector>

#include "runs.hpp"
#include "starts.hpp"

namespace indexing {

enum class Order : std::uint8_t { forwards, backwards };

class Placement {
 public:
  /// A start may lie outside x, by up to a window's size.
  Placement(const tl::Tensor& x, const tl::Tensor& dense, const Windows& windows, tl::Tensor starts)
      : starts_(std::move(starts)), start_axes_(windows.start_axes) {
    if (x.numel() == 0 || dense.numel() == 0) return;
    const tl::Shape dense_strides = tl::row_major_strides(dense.shape());
    const tl::Shape strides = tl::row_major_strides(x.shape());
    for (std::int64_t axis = 0; axis < x.ndim(); ++axis) {
      axes_.push_back({x.shape()[axis], windows.sizes[axis], {strides[axis], 0}});
    }
    axes_.push_back({1, 1, {1, 0}});  // so that there is an axis to cut
    for (std::size_t i = 0; i < windows.kept_axes.size(); ++i) {
      axes_[windows.kept_axes[i]].step[1] = dense_strides[windows.inner_axes[i]];
    }
    for (std::size_t i = 0; i < start_axes_.size(); ++i)
      axes_[start_axes_[i]].start_number = static_cast<std::int64_t>(i);
    std::for_each(windows.batch_axes.rbegin(), windows.batch_axes.rend(), [&](std::int64_t axis) {
      batch_.add({dense.shape()[axis], {0, dense_strides[axis]}});
    });
    cut_into_slabs(x.numel(), dense.numel());
  }

  class Slab {
   public:
    Slab(const Placement& placement, std::int64_t index)
        : placement_(placement),
          index_(index),
          low_(index * placement.slab_rows_),
          high_(std::min(low_ + placement.slab_rows_, placement.cut_axis().extent)) {}

    std::int64_t begin() const { return low_ * placement_.cut_axis().step[0]; }
    std::int64_t end() const { return high_ * placement_.cut_axis().step[0]; }

    /// Calls `visit(run)` for what each window has inside this slab.
    template <class Visit>
    void for_each_run(Order order, Visit visit) const {
      in_batches(order, [&](Runs runs) {
        for (const Run& run : runs) visit(run);
      });
    }

   private:
    std::int64_t low(std::size_t axis) const { return axis == placement_.cut_ ? low_ : 0; }
    std::int64_t high(std::size_t axis) const {
      return axis == placement_.cut_ ? high_ : placement_.axes_[axis].extent;
    }

    /// Adds the loops over the window's part inside the slab, and moves `at` to its first element.
    /// With no start, the window is taken to be inside along the indexed axes.
    bool clip(const std::int64_t* start, Layout& layout, Offsets& at) const {
      for (std::size_t i = placement_.axes_.size(); i-- > 0;) {
        const Axis& axis = placement_.axes_[i];
        std::int64_t first = 0;
        std::int64_t last = axis.size;
        if (axis.start_number < 0 || start != nullptr) {
          const std::int64_t origin = axis.start_number < 0 ? 0 : start[axis.start_number];
          first = std::max(first, low(i) - origin);
          last = std::min(last, high(i) - origin);
        }
        if (first >= last) return false;
        layout.add({last - first, axis.step});
        at = at + axis.step * first;
      }
      return true;
    }

    // One copy of this loop serves every dtype and operation.
    void in_batches(Order order, const std::function<void(Runs)>& flush) const {
      Layout whole;
      Offsets corner{};
      if (!clip(nullptr, whole, corner)) return;
      const bool is_one_run = whole.rank <= 1 && whole.innermost().stride == Offsets{1, 1};
      const std::int64_t length = whole.count;
      // For each number of a start: the range in which the window is inside, and x's stride.
      std::array<std::array<std::int64_t, 3>, TL_MAX_RANK> inside;
      const std::size_t numbers = placement_.start_axes_.size();
      for (std::size_t k = 0; const std::int64_t axis : placement_.start_axes_) {
        inside[k++] = {low(axis), high(axis) - placement_.axes_[axis].size,
                       placement_.axes_[axis].step[0]};
      }
      const auto* starts = placement_.starts_.data<std::int64_t>();
      const std::int64_t count = placement_.window_count(index_);
      const std::int64_t* sorted = placement_.windows_in(index_);
      RunBuffer runs(flush);
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t turn = order == Order::forwards ? i : count - 1 - i;
        const std::int64_t window = sorted != nullptr ? sorted[turn] : turn;
        const std::int64_t* start = starts + window * numbers;
        Offsets at{0, placement_.batch_.locate(window)[1]};
        bool is_inside = true;
        for (std::size_t k = 0; k < numbers; ++k) {
          const auto& [least, most, stride] = inside[k];
          is_inside &= start[k] >= least && start[k] <= most;
          at[0] += start[k] * stride;
        }
        if (is_inside && is_one_run) {
          runs.add(at + corner, length);
        } else if (is_inside) {
          runs.add(at + corner, whole);
        } else {
          Layout part;
          Offsets part_corner = at;
          if (clip(start, part, part_corner)) runs.add(part_corner, part);
        }
      }
      runs.flush();
    }

    const Placement& placement_;
    std::int64_t index_;
    std::int64_t low_;  // along the cut axis
    std::int64_t high_;
  };

  /// In parallel, and only for the slabs that a window reaches.
  void for_each_slab(const std::function<void(const Slab&)>& visit) const {
    tl::parallel_for(starts_.host(), slabs_, grain_, [&](std::int64_t begin, std::int64_t end) {
      for (; begin < end; ++begin) {
        if (window_count(begin) > 0) visit(Slab(*this, begin));
      }
    });
  }

  template <class Visit>
  void for_each_run(Order order, Visit visit) const {
    for_each_slab([&](const Slab& slab) { slab.for_each_run(order, visit); });
  }

 private:
  struct Axis {
    std::int64_t extent;
    std::int64_t size;  // of a window
    Offsets step;       // in x, and in the dense tensor
    std::int64_t start_number = -1;
  };

  const Axis& cut_axis() const { return axes_[cut_]; }

  void cut_into_slabs(std::int64_t x_size, std::int64_t dense_size) {
    constexpr std::int64_t slab_size = 4096;
    while (cut_axis().extent == 1 && cut_ + 1 < axes_.size()) ++cut_;
    const Axis& cut = cut_axis();
    // If x stays in the cache, sorting small windows costs more than placing them.
    const bool is_one_slab =
        x_size <= 64 * slab_size && dense_size / batch_.count < 16 && x_size <= 16 * dense_size;
    slab_rows_ = is_one_slab ? cut.extent : std::max<std::int64_t>(1, slab_size / cut.step[0]);
    slabs_ = tl::divide_up(cut.start_number < 0 ? cut.size : cut.extent, slab_rows_);
    grain_ = tl::divide_up(tl::parallel_grain, tl::divide_up(dense_size, slabs_));
    if (cut.start_number >= 0 && slabs_ > 1) sort_windows();
  }

  /// A counting sort by slab, which keeps the windows' order.
  void sort_windows() {
    const Axis& cut = cut_axis();
    const std::int64_t* starts = starts_.data<std::int64_t>() + cut.start_number;
    const auto for_each_meeting = [&](auto visit) {
      for (std::int64_t window = 0; window < batch_.count; ++window) {
        const std::int64_t start = starts[window * std::ssize(start_axes_)];
        const std::int64_t end = std::min(start + cut.size, cut.extent);
        for (auto slab = std::max<std::int64_t>(start, 0) / slab_rows_; slab * slab_rows_ < end;
             ++slab)
          visit(window, slab);
      }
    };
    // Counted two places on, so that summing and then filling each move a slab's entry down one.
    slab_starts_.resize(slabs_ + 2);
    for_each_meeting([&](std::int64_t /*window*/, std::int64_t slab) { ++slab_starts_[slab + 2]; });
    std::partial_sum(slab_starts_.begin(), slab_starts_.end(), slab_starts_.begin());
    sorted_.resize(slab_starts_.back());
    for_each_meeting([&](std::int64_t window, std::int64_t slab) {
      sorted_[slab_starts_[slab + 1]++] = window;
    });
  }

  std::int64_t window_count(std::int64_t slab) const {
    return slab_starts_.empty() ? batch_.count : slab_starts_[slab + 1] - slab_starts_[slab];
  }
  /// Null if it meets them all.
  const std::int64_t* windows_in(std::int64_t slab) const {
    return slab_starts_.empty() ? nullptr : sorted_.data() + slab_starts_[slab];
  }

  tl::Tensor starts_;
  tl::Shape start_axes_;
  std::vector<Axis> axes_;
  Layout batch_;         // from a window's number to its place in the dense tensor
  std::size_t cut_ = 0;  // the outermost axis that is longer than 1, so that a slab is contiguous
  std::int64_t slab_rows_ = 1;
  std::int64_t slabs_ = 0;
  std::int64_t grain_ = 1;
  std::vector<std::int64_t>
      slab_starts_;  // of each slab's windows in `sorted_`; empty if each meets all
  std::vector<std::int64_t> sorted_;
};

}  // namespace indexing
