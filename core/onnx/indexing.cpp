// The ops that read or write elements at indices.

#include <array>

#include "operator.hpp"

namespace tl::onnx {
namespace {

Tensor counting(const Arguments& in, std::int64_t count) {
  return in.registry.arange(count).to(in[0].device());
}

/// `take` checks the indices, and turns the negative ones.
Tensor checked(const Arguments& in, const Tensor& indices, std::int64_t extent) {
  return take(counting(in, extent), indices);
}

/// Where in the flattened data each index points. It replaces its own place along one axis.
Tensor element_positions(const Arguments& in, std::int64_t named_axis) {
  const auto [x, indices] = std::pair(in[0], in[1]);
  const auto axis = static_cast<std::int64_t>(resolve_axis(named_axis, x.ndim()));
  const Shape others = other_axes({axis}, x.ndim());
  const auto fits = [&](std::int64_t other) { return in[1].shape(other) <= in[0].shape(other); };
  if (indices.ndim() != x.ndim() || !std::ranges::all_of(others, fits)) {
    fail(ErrorKind::shape, "the indices are ", indices.shape(), ", but the data is ", x.shape());
  }
  const Shape strides = row_major_strides(x.shape());
  Tensor positions = checked(in, indices, x.shape(axis)) * strides[axis];
  for (const std::int64_t other : others) {
    const Tensor steps = counting(in, indices.shape(other)) * strides[other];
    positions += broadcast_in_dim(steps, indices.shape(), {other});
  }
  return positions;
}

/// The data with its indexed axes joined into one, and the row there that each tuple of indices
/// names.
struct Rows {
  Tensor data;
  Tensor positions;
};

Rows rows_at_tuples(const Arguments& in, std::int64_t batch_axes) {
  const auto [x, indices] = std::pair(in[0], in[1]);
  if (batch_axes < 0 || batch_axes >= indices.ndim() || indices.shape(-1) > x.ndim() - batch_axes ||
      !std::ranges::equal(indices.shape().first(batch_axes), x.shape().first(batch_axes))) {
    fail(ErrorKind::shape, "the indices are ", indices.shape(), ", but the data is ", x.shape());
  }
  const Dims batch = x.shape().first(batch_axes);
  const std::int64_t length = indices.shape(-1);
  Tensor positions =
      broadcast_in_dim(reshape(counting(in, element_count(batch)), batch),
                       Dims(indices.shape().first(indices.ndim() - 1)), other_axes({}, batch_axes));
  for (std::int64_t i = 0; i < length; ++i) {
    const std::int64_t extent = x.shape(batch_axes + i);
    positions =
        positions * extent + checked(in, squeeze(part_of(indices, -1, i, i + 1), -1), extent);
  }
  Shape shape = Dims(x.shape().subspan(batch_axes + length));
  shape.insert(shape.begin(), element_count(x.shape().first(batch_axes + length)));
  return {reshape(x, shape), positions};
}

std::string read_combination(NodeReader& node) {
  const std::string reduction = node.choice("reduction", {"none", "add", "mul", "max", "min"});
  return reduction == "none" ? "replace" : reduction;
}

/// The reverse of `take`, in the shape of the node's data.
Tensor scattered(const Arguments& in, const Rows& rows, const std::string& combine) {
  Shape expected = rows.positions.shape();
  Shape window_axes;
  for (const std::int64_t extent : rows.data.shape().subspan(1)) {
    window_axes.push_back(std::ssize(expected));
    expected.push_back(extent);
  }
  if (in[2].shape() != expected)
    fail(ErrorKind::shape, "the updates must be ", Dims(expected), ", but are ", in[2].shape());
  const ScatterConfig config{window_axes, {0}, {0}, rows.positions.ndim(), combine};
  return reshape(scatter(rows.data, rows.positions, in[2], config), in[0].shape());
}

Kernel read_gather(NodeReader& node) {
  return [axis = node.integer("axis", 0)](const Arguments& in) { return take(in[0], in[1], axis); };
}

Kernel read_gather_elements(NodeReader& node) {
  return [axis = node.integer("axis", 0)](const Arguments& in) {
    return take(reshape(in[0], {in[0].numel()}), element_positions(in, axis));
  };
}

Kernel read_gather_nd(NodeReader& node) {
  return [batch_axes = node.integer("batch_dims", 0)](const Arguments& in) {
    const Rows rows = rows_at_tuples(in, batch_axes);
    return take(rows.data, rows.positions);
  };
}

Kernel read_scatter_elements(NodeReader& node) {
  return [axis = node.integer("axis", 0), combine = read_combination(node)](const Arguments& in) {
    return scattered(in, {reshape(in[0], {in[0].numel()}), element_positions(in, axis)}, combine);
  };
}

Kernel read_scatter_nd(NodeReader& node) {
  return [combine = read_combination(node)](const Arguments& in) {
    return scattered(in, rows_at_tuples(in, 0), combine);
  };
}

/// Before opset 11 a negative index, like any other outside the depth, sets nothing.
Kernel read_one_hot(NodeReader& node) {
  return [axis = node.integer("axis", -1), wraps = node.opset >= 11](const Arguments& in) {
    if (in[2].numel() != 2) fail(ErrorKind::shape, "it needs two values, but has ", in[2].shape());
    const auto depth = as_dtype(in[1], DType::int64).item<std::int64_t>();
    Tensor indices = unsqueeze(as_dtype(in[0], DType::int64), axis);
    if (wraps) indices = where(indices < 0, indices + depth, indices);
    Shape along(indices.ndim(), 1);
    along[resolve_axis(axis, indices.ndim())] = depth;
    const Tensor values = reshape(in[2], {2});
    return where(equal(indices, reshape(counting(in, depth), along)), take(values, 1),
                 take(values, 0));
  };
}

constexpr std::array indexing = std::to_array<Operator>({
    {"Gather", 2, 2, read_gather},
    {"GatherElements", 2, 2, read_gather_elements},
    {"GatherND", 2, 2, read_gather_nd},
    {"OneHot", 3, 3, read_one_hot},
    {"ScatterElements", 3, 3, read_scatter_elements},
    {"ScatterND", 3, 3, read_scatter_nd},
});

}  // namespace

Operators indexing_operators() { return indexing; }

}  // namespace tl::onnx
