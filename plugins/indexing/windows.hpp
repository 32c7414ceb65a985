#pragma once

// What gather, scatter and take share: equal windows into x, each at a start read from the indices.
// The "dense" tensor holds all the windows: gather's result, or scatter's updates. Device plugins
// read the attributes this way too.

#include <algorithm>
#include <array>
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

inline constexpr DimensionNames gather_names{"offset_dims", "collapsed_slice_dims",
                                             "start_index_map"};
inline constexpr DimensionNames scatter_names{"update_window_dims", "inserted_window_dims",
                                              "scatter_dims_to_operand_dims"};

inline Windows gather_windows(const tl::Tensor& x, const tl::Tensor& indices,
                              const tl::OpContext& context) {
  Windows windows = read_windows(x, indices, gather_names, context);
  windows.sizes = context.attribute<tl::Shape>("slice_sizes");
  require_fit("slice_sizes", windows.sizes, x);
  const tl::Shape shape = windows.dense_shape();
  const bool reads_nothing = std::count(shape.begin(), shape.end(), 0) != 0;
  for (const std::int64_t axis : tl::other_axes(windows.kept_axes, x.ndim())) {
    if (windows.sizes[axis] > 1 || (windows.sizes[axis] == 0 && !reads_nothing)) {
      tl::fail(tl::ErrorKind::shape, "axis ", axis,
               " is collapsed, so its slice size must be 1; slice_sizes is ",
               tl::Dims(windows.sizes));
    }
  }
  return windows;
}

inline Windows take_windows(const tl::Tensor& x, const tl::Tensor& indices,
                            const tl::OpContext& context) {
  const auto axis = static_cast<std::int64_t>(
      tl::resolve_axis(context.attribute<std::int64_t>("axis"), x.ndim()));
  Windows windows{.sizes = x.shape(),
                  .kept_axes = tl::other_axes({axis}, x.ndim()),
                  .batch_axes = tl::Shape(indices.ndim()),
                  .batch_shape = indices.shape(),
                  .start_axes = {axis},
                  .vector_axis = indices.ndim()};
  windows.sizes[axis] = 1;
  std::iota(windows.batch_axes.begin(), windows.batch_axes.end(), axis);
  windows.inner_axes = tl::other_axes(windows.batch_axes, x.ndim() - 1 + indices.ndim());
  return windows;
}

inline Windows scatter_windows(const tl::Tensors& in, const tl::OpContext& context) {
  const tl::Tensor& x = in[0];
  const tl::Dims given = in[2].shape();
  Windows windows = read_windows(x, in[1], scatter_names, context);
  const bool has_rank = given.size() == windows.inner_axes.size() + windows.batch_axes.size();
  if (!has_rank || tl::pick_axes(given, windows.batch_axes) != windows.batch_shape) {
    tl::fail(has_rank ? tl::ErrorKind::shape : tl::ErrorKind::rank, "updates is ", given,
             ", but without update_window_dims ", tl::Dims(windows.inner_axes), " it must be ",
             tl::Dims(windows.batch_shape),
             ", which is the indices' shape without index_vector_dim");
  }
  for (std::size_t i = 0; const std::int64_t axis : windows.kept_axes) {
    windows.sizes[axis] = given[windows.inner_axes[i++]];
    if (windows.sizes[axis] > x.shape()[axis]) {
      tl::fail(tl::ErrorKind::shape, "a window of updates, which is ", given,
               ", is longer than axis ", axis, " of x, which is ", x.shape());
    }
  }
  return windows;
}

/// The one window of a dynamic slice.
inline Windows slice_window(tl::Dims sizes) {
  const tl::Shape axes = tl::other_axes({}, sizes.rank());
  return {
      .sizes = sizes, .kept_axes = axes, .inner_axes = axes, .start_axes = axes, .vector_axis = 0};
}

inline tl::InputSchema index_input(const char* name) {
  return {.name = name, .dtypes = tl::dtypes::integers};
}

}  // namespace indexing
