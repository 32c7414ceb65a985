#pragma once

// What gather, scatter and take share: equal windows into x, each at a start read from the indices.
// The "dense" tensor holds all the windows: gather's result, or scatter's updates.

#include <algorithm>
#include <array>
#include <limits>
#include <tl/custom_op.hpp>

namespace indexing {

struct Windows {
  tl::Shape sizes;       ///< for each axis of x
  tl::Shape kept_axes;   ///< the axes of x that the dense tensor has too
  tl::Shape inner_axes;  ///< the dense tensor's axis for each of those
  tl::Shape batch_axes;  ///< its other axes, which number the windows
  tl::Shape batch_shape;
  tl::Shape start_axes;      ///< the axis of x for each number of a start
  std::int64_t vector_axis;  ///< the axis of the indices that holds a start, or their rank

  tl::Shape dense_shape() const {
    tl::Shape shape(inner_axes.size() + batch_axes.size());
    for (std::size_t i = 0; i < inner_axes.size(); ++i) shape[inner_axes[i]] = sizes[kept_axes[i]];
    for (std::size_t i = 0; i < batch_axes.size(); ++i) shape[batch_axes[i]] = batch_shape[i];
    return shape;
  }
};

/// The names that an op gives to StableHLO's dimension numbers.
struct DimensionNames {
  const char* inner;
  const char* collapsed;
  const char* start_map;

  std::vector<tl::AttributeSchema> attributes() const {
    return {tl::AttributeSchema::required(inner, tl::ValueType::integers),
            tl::AttributeSchema::required(collapsed, tl::ValueType::integers),
            tl::AttributeSchema::required(start_map, tl::ValueType::integers),
            {"index_vector_dim", -1}};
  }
};

inline tl::Shape axes_named(const tl::OpContext& context, const char* name, std::int64_t rank) try {
  return tl::resolve_axis_list(context.attribute<tl::Shape>(name), rank);
} catch (const tl::Error& error) {
  tl::fail(error.kind(), name, ": ", error.what());
}

/// Checks the dimension numbers. The sizes are left at 1.
inline Windows read_windows(const tl::Tensor& x, const tl::Tensor& indices,
                            const DimensionNames& names, const tl::OpContext& context) {
  Windows windows{.sizes = tl::Shape(x.ndim(), 1), .batch_shape = indices.shape()};
  const auto given_axis = context.attribute<std::int64_t>("index_vector_dim");
  if (given_axis < -std::max<std::int64_t>(indices.ndim(), 1) || given_axis > indices.ndim()) {
    tl::fail(tl::ErrorKind::axis, "index_vector_dim ", given_axis,
             " is out of range for indices of shape ", indices.shape());
  }
  windows.vector_axis =
      given_axis < 0 ? std::max<std::int64_t>(given_axis + indices.ndim(), 0) : given_axis;
  std::int64_t vector_length = 1;
  if (windows.vector_axis < indices.ndim()) {
    vector_length = indices.shape(windows.vector_axis);
    windows.batch_shape.erase(windows.batch_shape.begin() + windows.vector_axis);
  }
  windows.start_axes = axes_named(context, names.start_map, x.ndim());
  if (std::ssize(windows.start_axes) != vector_length) {
    tl::fail(tl::ErrorKind::shape, names.start_map, " is ", tl::Dims(windows.start_axes),
             ", but an index vector has ", vector_length, " numbers: indices is ", indices.shape(),
             " and index_vector_dim is ", given_axis);
  }

  windows.kept_axes = tl::other_axes(axes_named(context, names.collapsed, x.ndim()), x.ndim());
  if (context.attribute<tl::Shape>(names.inner).size() != windows.kept_axes.size()) {
    tl::fail(tl::ErrorKind::rank, names.inner, " and ", names.collapsed,
             " must together have one entry for each axis of x, which is ", x.shape());
  }
  const auto dense_rank = std::ssize(windows.kept_axes) + std::ssize(windows.batch_shape);
  windows.inner_axes = axes_named(context, names.inner, dense_rank);
  if (!std::is_sorted(windows.inner_axes.begin(), windows.inner_axes.end())) {
    tl::fail(tl::ErrorKind::axis, names.inner, " must be in ascending order; got ",
             tl::Dims(windows.inner_axes));
  }
  windows.batch_axes = tl::other_axes(windows.inner_axes, dense_rank);
  return windows;
}

inline void require_fit(const char* what, tl::Dims sizes, const tl::Tensor& x) {
  if (sizes.rank() != x.ndim()) {
    tl::fail(tl::ErrorKind::rank, what, " is ", sizes, ", but x is ", x.shape(),
             ": the ranks differ");
  }
  const auto fits = [](std::int64_t size, std::int64_t extent) {
    return size >= 0 && size <= extent;
  };
  if (!std::equal(sizes.begin(), sizes.end(), x.shape().begin(), fits)) {
    tl::fail(tl::ErrorKind::shape, what, " is ", sizes, ", which does not fit in x, ", x.shape());
  }
}

/// The indices as int64, with each start's numbers adjacent. The i-th of those goes through
/// `adjust(number, i)`.
template <class Adjust>
tl::Tensor read_starts(const tl::Tensor& indices, std::int64_t vector_axis, Adjust adjust) {
  const bool has_vectors = vector_axis < indices.ndim();
  tl::MutableTensor starts = tl::copy_as(
      has_vectors ? tl::view_with_last_axis(indices, vector_axis) : indices, tl::DType::int64);
  const std::int64_t length = has_vectors ? indices.shape(vector_axis) : 1;
  const bool may_have_wrapped = indices.dtype() == tl::DType::uint64;
  std::int64_t* numbers = starts.mutable_span<std::int64_t>().data();
  const auto adjust_range = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t at = begin, i = begin % length; at < end;
         ++at, i = i + 1 == length ? 0 : i + 1) {
      const bool is_huge = may_have_wrapped && numbers[at] < 0;
      numbers[at] = adjust(is_huge ? std::numeric_limits<std::int64_t>::max() : numbers[at], i);
    }
  };
  tl::parallel_for(indices.host(), starts.numel(), tl::parallel_grain, adjust_range);
  return starts;
}

/// Moves each window the least that brings it wholly inside x.
inline tl::Tensor clamped_starts(const tl::Tensor& x, const tl::Tensor& indices,
                                 const Windows& windows) {
  tl::Shape last;
  for (const std::int64_t axis : windows.start_axes)
    last.push_back(x.shape()[axis] - windows.sizes[axis]);
  return read_starts(indices, windows.vector_axis, [&](std::int64_t start, std::int64_t i) {
    return std::clamp<std::int64_t>(start, 0, last[i]);
  });
}

inline tl::InputSchema index_input(const char* name) {
  return {.name = name, .dtypes = tl::dtypes::integers};
}

}  // namespace indexing
