#include "tl/control_flow.hpp"

#include "dispatch/recording.hpp"
#include "tl/convert.hpp"
#include "tl/ops/shape.hpp"

namespace tl {
namespace {

/// Views that cover x once. Without `keeps_axis`, each size is 1 and the views lack that axis.
Tensors parts_of(const Tensor& x, const Shape& sizes, std::int64_t axis, bool keeps_axis) {
  const Shape kept = other_axes(keeps_axis ? Shape() : Shape{axis}, x.ndim());
  const Shape strides = pick_axes(x.strides(), kept);
  Shape shape = pick_axes(x.shape(), kept);
  Tensors parts;
  for (std::int64_t start = 0; const std::int64_t size : sizes) {
    if (keeps_axis) shape[axis] = size;
    parts.push_back(
        core::make_view(x, shape, strides, std::exchange(start, start + size) * x.strides()[axis]));
  }
  return parts;
}

Tensors recorded_parts(const Tensor& x, const Shape& sizes, std::int64_t axis, bool keeps_axis) {
  Tensors parts = parts_of(x, sizes, axis, keeps_axis);
  const auto join = [=](const Tensors& upstream, const Tensors& inputs) {
    const Tensor gradient = empty_like(inputs[0]);
    for (std::size_t i = 0; const Tensor& part : parts_of(gradient, sizes, axis, keeps_axis))
      MutableTensor(part).copy_from(upstream[i++]);
    return Tensors{gradient};
  };
  if (!parts.empty())
    core::record_custom({keeps_axis ? "split" : "unstack", join, /*reads_inputs=*/false}, {&x, 1},
                        parts);
  return parts;
}

}  // namespace

Condition::Condition(const Tensor& tensor) : holds_(false) {
  if (tensor.numel() != 1) {
    fail(ErrorKind::shape, "a condition must have one element, but its shape is ", tensor.shape());
  }
  visit(tensor.dtype(), [&]<class T> { holds_ = convert_element<bool>(tensor.item<T>()); });
}

Tensors unstack(const Tensor& x, Axis axis) try {
  const std::size_t along = resolve_axis(axis.number, x.ndim());
  return recorded_parts(x, Shape(x.shape()[along], 1), along, /*keeps_axis=*/false);
} catch (const Error& error) {
  core::rethrow_naming("unstack", error);
}

Tensors split(const Tensor& x, const Shape& sizes, Axis axis) try {
  const std::size_t along = resolve_axis(axis.number, x.ndim());
  std::int64_t left = x.shape()[along];
  for (const std::int64_t size : sizes) left = size < 0 || size > left ? -1 : left - size;
  if (left != 0) {
    fail(ErrorKind::shape, "the sizes ", Dims(sizes), " do not make up axis ", along, " of ",
         x.shape());
  }
  return recorded_parts(x, sizes, along, /*keeps_axis=*/true);
} catch (const Error& error) {
  core::rethrow_naming("split", error);
}

void detail::note_result(const Tensor& result) {
  core::import_lineage(result);
  for (core::TapeData* tape = core::this_thread.tape; tape != nullptr; tape = tape->outer) {
    tape->results.push_back(result.id());
  }
}

Tensor detail::stack_steps(const Tensors& steps) {
  for (std::size_t step = 0; step < steps.size(); ++step) {
    const Tensor& y = steps[step];
    if (!y.defined()) fail(ErrorKind::argument, "[scan] step ", step, " gave an undefined tensor");
    if (y.shape() != steps[0].shape() || y.dtype() != steps[0].dtype()) {
      fail(y.shape() != steps[0].shape() ? ErrorKind::shape : ErrorKind::dtype,
           "[scan] the outputs cannot be stacked: step 0 gave ", steps[0].dtype(), " ",
           steps[0].shape(), ", and step ", step, " gave ", y.dtype(), " ", y.shape());
    }
  }
  return steps.empty() ? Tensor() : stack(steps);
}

Tensors detail::stack_steps(const std::vector<Tensors>& steps) {
  std::vector<Tensors> columns(steps.empty() ? 0 : steps[0].size());
  for (std::size_t step = 0; step < steps.size(); ++step) {
    if (steps[step].size() != columns.size()) {
      fail(ErrorKind::arity, "[scan] the outputs cannot be stacked: step 0 gave ", columns.size(),
           ", and step ", step, " gave ", steps[step].size());
    }
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i].push_back(steps[step][i]);
  }
  Tensors stacked;
  for (const Tensors& column : columns) stacked.push_back(stack_steps(column));
  return stacked;
}

}  // namespace tl
