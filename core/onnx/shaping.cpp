// The ops that make tensors, measure them, or give them another shape.

#include <array>
#include <numeric>

#include "operator.hpp"
#include "tl/control_flow.hpp"

namespace tl::onnx {
namespace {

Kernel read_identity(NodeReader& /*node*/) {
  return [](const Arguments& in) { return in[0]; };
}

Kernel read_dropout(NodeReader& node) {
  node.ignore("ratio");
  node.ignore("seed");
  return [has_bool_mask = node.opset >= 10](const Arguments& in) {
    // The ratio is 0.5 if it is left out.
    if (in[2].defined() && Condition(in[2]) && (!in[1].defined() || Condition(in[1]))) {
      fail(ErrorKind::argument, "its training_mode is true, and tl drops nothing at random; ",
           "export the model for inference");
    }
    const Tensor one =
        in.registry.ones({}, has_bool_mask ? DType::boolean : in[0].dtype(), in[0].device());
    return Tensors{in[0], broadcast_in_dim(one, in[0].shape(), {})};
  };
}

Kernel read_shape(NodeReader& node) {
  return [start = node.integer("start", 0),
          end = node.integer("end", TL_MAX_RANK)](const Arguments& in) {
    const Shape shape = in[0].shape();
    const auto at = [&, rank = std::ssize(shape)](std::int64_t axis) {
      return shape.begin() + std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    return in.registry.tensor(Shape(at(start), std::max(at(start), at(end))));
  };
}

Kernel read_size(NodeReader& /*node*/) {
  return [](const Arguments& in) { return in.registry.scalar(in[0].numel()); };
}

Kernel read_constant_of_shape(NodeReader& node) {
  auto* stored = node.find<StoredTensor>("value");
  const Tensor given = stored != nullptr ? node.tensor(*stored) : Tensor();
  if (stored != nullptr && element_count(stored->shape) != 1) {
    fail(ErrorKind::shape, "its value must have one element");
  }
  return [given](const Arguments& in) {
    const Tensor value = given.defined() ? reshape(given, {}) : in.registry.zeros({});
    const Shape shape = in.list(0);
    Tensor result = broadcast_in_dim(value, shape, {});
    return may_be_shape(result) ? result : broadcast_in_dim(value.to(in.device), shape, {});
  };
}

Kernel read_range(NodeReader& node) {
  node.ignore("stash_type");  // it is always float64 here
  return [](const Arguments& in) {
    const DType dtype = in[0].dtype();
    if (dtypes::integers.contains(dtype)) {
      const auto at = [&](std::size_t i) {
        return as_dtype(in[i], DType::int64).item<std::int64_t>();
      };
      return in.registry.arange(at(0), at(1), at(2), dtype).to(in.device);
    }
    // Made with ops, so that a gradient reaches the start and the step.
    const auto at = [&](std::size_t i) {
      return as_dtype(reshape(in[i], {}), DType::float64).to(in.device);
    };
    if (at(2).item<double>() == 0) fail(ErrorKind::argument, "the step is 0");
    const Tensor steps = (at(1) - at(0)) / at(2);
    const Tensor positions = in.registry.arange(steps.item<double>(), DType::float64).to(in.device);
    return as_dtype(at(0) + positions * at(2), dtype);
  };
}

Kernel read_reshape(NodeReader& node) {
  return [zero_is_zero = node.flag("allowzero")](const Arguments& in) {
    Shape shape = in.list(1);
    for (std::int64_t axis = 0; axis < std::ssize(shape) && !zero_is_zero; ++axis) {
      if (shape[axis] == 0) shape[axis] = in[0].shape(axis);
    }
    return reshape(in[0], shape);
  };
}

Kernel read_flatten(NodeReader& node) {
  return [axis = node.integer("axis", 1)](const Arguments& in) { return flattened(in[0], axis); };
}

Kernel read_transpose(NodeReader& node) {
  return [order = node.optional<Shape>("perm")](const Arguments& in) {
    return order ? transpose(in[0], *order) : transpose(in[0]);
  };
}

Kernel read_squeeze(NodeReader& node) {
  return [listed = node.optional<Shape>("axes")](const Arguments& in) {
    const Shape axes = in.integers(1, listed).value_or(Shape());
    return axes.empty() ? squeeze(in[0]) : squeeze(in[0], axes);
  };
}

Kernel read_unsqueeze(NodeReader& node) {
  const Shape listed = node.has_input(1) ? Shape() : node.required<Shape>("axes");
  return
      [listed](const Arguments& in) { return unsqueeze(in[0], in.integers(1).value_or(listed)); };
}

/// Each of the two shapes may broadcast to the other.
Kernel read_expand(NodeReader& /*node*/) {
  return [](const Arguments& in) {
    const Tensor x = in[0];
    Shape shape = in.list(1);
    if (std::ssize(shape) < x.ndim()) shape.insert(shape.begin(), x.ndim() - shape.size(), 1);
    Shape axes(x.ndim());
    std::iota(axes.begin(), axes.end(), std::ssize(shape) - x.ndim());
    for (std::int64_t own = 0; const std::int64_t axis : axes) {
      if (shape[axis] == 1) shape[axis] = x.shape(own);
      ++own;
    }
    return broadcast_in_dim(x, shape, axes);
  };
}

Kernel read_tile(NodeReader& /*node*/) {
  return [](const Arguments& in) {
    const Tensor x = in[0];
    const Shape repeats = in.list(1);
    if (std::ssize(repeats) != x.ndim()) {
      fail(ErrorKind::rank, "the repeats are ", Dims(repeats), ", but the input is ", x.shape());
    }
    Shape spread;
    Shape own_axes;
    for (std::size_t axis = 0; axis < repeats.size(); ++axis) {
      spread.insert(spread.end(), {repeats[axis], x.shape()[axis]});
      own_axes.push_back(std::ssize(spread) - 1);
    }
    const Tensor copies = broadcast_in_dim(x, spread, own_axes);
    Shape shape = x.shape();
    std::ranges::transform(shape, repeats, shape.begin(), std::multiplies<>());
    return reshape(copies, shape);
  };
}

constexpr std::array shaping = std::to_array<Operator>({
    {"ConstantOfShape", 1, 1, read_constant_of_shape},
    {"Dropout", 1, 3, read_dropout, /*most_outputs=*/2, /*first_opset=*/7},
    {"Expand", 2, 2, read_expand},
    {"Flatten", 1, 1, read_flatten},
    {"Identity", 1, 1, read_identity},
    {"Range", 3, 3, read_range},
    {"Reshape", 2, 2, read_reshape},
    {"Shape", 1, 1, read_shape},
    {"Size", 1, 1, read_size},
    {"Squeeze", 1, 2, read_squeeze},
    {"Tile", 2, 2, read_tile},
    {"Transpose", 1, 1, read_transpose},
    {"Unsqueeze", 1, 2, read_unsqueeze},
});

}  // namespace

Operators shaping_operators() { return shaping; }

}  // namespace tl::onnx
