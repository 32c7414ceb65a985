#pragma once

// Where the indexing ops' windows lie, in the terms that a GPU's kernels need.

#include <algorithm>
#include <tl/strided_layout.hpp>
#include <vector>

#include "../indexing/scatter_rules.hpp"

namespace gpu {

/// What becomes of a start at which the window is not wholly inside x.
enum class Starts : std::uint8_t {
  clamped,  ///< it moves the least that brings it inside
  wrapped,  ///< a negative one counts from the end, and one that is still outside is a fault
  dropped,  ///< its elements outside are passed over
};

/// An axis of x along which windows move, or have more than one element.
struct WindowAxis {
  std::int64_t extent;
  std::int64_t size;  ///< of a window
  std::int64_t step;  ///< in x
  int axis;
  int start_number;  ///< -1 if it is not indexed
};

inline WindowAxis window_axis(const tl::Tensor& x, const indexing::Windows& windows,
                              std::int64_t axis, std::int64_t step) {
  const auto found = std::find(windows.start_axes.begin(), windows.start_axes.end(), axis);
  return {x.shape()[axis], windows.sizes[axis], step, static_cast<int>(axis),
          found == windows.start_axes.end() ? -1
                                            : static_cast<int>(found - windows.start_axes.begin())};
}

/// The indices, with each start's numbers adjacent.
inline tl::Tensor arrange_starts(const tl::Tensor& indices, const indexing::Windows& windows) {
  const bool has_vectors = windows.vector_axis < indices.ndim();
  return (has_vectors ? tl::view_with_last_axis(indices, windows.vector_axis) : indices)
      .contiguous();
}

/// For each axis of the dense tensor, its step in x apart from the start, and in the windows.
inline std::pair<tl::Shape, tl::Shape> steps_of_dense(const tl::Tensor& x,
                                                      const indexing::Windows& windows) {
  tl::Shape in_x(windows.inner_axes.size() + windows.batch_axes.size());
  tl::Shape in_windows = in_x;
  for (std::size_t i = 0; i < windows.inner_axes.size(); ++i) {
    in_x[windows.inner_axes[i]] = x.strides()[windows.kept_axes[i]];
  }
  for (std::size_t i = 0; const std::int64_t step : tl::row_major_strides(windows.batch_shape)) {
    in_windows[windows.batch_axes[i++]] = step;
  }
  return {in_x, in_windows};
}

/// Cuts the windows into runs: `length` elements that are adjacent both in a contiguous x and in
/// the dense tensor. x is whole runs too. Neither tensor may be empty.
struct Runs {
  struct Axis : WindowAxis {
    std::int64_t dense_step;
  };

  Runs(const tl::Tensor& x, const indexing::Windows& windows) {
    const tl::Shape dense_shape = windows.dense_shape();
    const tl::Shape dense_strides = tl::row_major_strides(dense_shape);
    tl::Shape dense_steps(x.ndim());
    for (std::size_t i = 0; i < windows.kept_axes.size(); ++i) {
      dense_steps[windows.kept_axes[i]] = dense_strides[windows.inner_axes[i]];
    }
    for (std::int64_t axis = x.ndim(); axis-- > 0;) {
      const WindowAxis along = window_axis(x, windows, axis, in_x);
      const bool is_whole = along.start_number < 0 && along.size == along.extent;
      if (is_whole && (along.extent == 1 || (axes.empty() && dense_steps[axis] == length))) {
        length *= along.extent;
        continue;
      }
      axes.push_back({along, dense_steps[axis]});
      in_x *= along.extent;
      in_window *= along.size;
    }
    std::for_each(windows.batch_axes.rbegin(), windows.batch_axes.rend(), [&](std::int64_t axis) {
      batch.add({dense_shape[axis], {dense_strides[axis]}});
    });
  }

  std::int64_t count() const { return batch.count * in_window; }

  std::int64_t length = 1;
  std::int64_t in_x = 1;
  std::int64_t in_window = 1;
  std::vector<Axis> axes;      ///< innermost first; their steps in x count runs
  tl::StridedLayout<1> batch;  ///< the windows, in the dense tensor
};

}  // namespace gpu
