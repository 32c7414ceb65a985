#include "primitive_ops.hpp"

#include "../primitives.hpp"
#include "backlog.hpp"

namespace tl::core {
namespace {

const Value& attribute(const Invocation& call, std::string_view name) {
  const auto& names = call.op->attribute_names;
  const auto& values = call.attributes.empty() ? call.op->defaults : call.attributes;
  return values.at(std::find(names.begin(), names.end(), name) - names.begin());
}

Tensor defer_sum(Backlog& backlog, const Invocation& call) {
  const Tensor& x = call.inputs[0];
  const Value& axes = attribute(call, "axes");
  const std::vector<bool> reduced = axes.has_value() ? resolve_axes(axes.as<Shape>(), x.ndim())
                                                     : std::vector<bool>(x.ndim(), true);
  const bool keeps_axes = attribute(call, "keepdims").as<bool>();
  Shape shape;
  for (std::size_t axis = 0; axis < reduced.size(); ++axis) {
    if (!reduced[axis] || keeps_axes) shape.push_back(reduced[axis] ? 1 : x.shape()[axis]);
  }
  const std::int64_t divisor = call.name() == "mean" ? x.numel() / element_count(shape) : 1;
  return backlog.add_sum(call.name().c_str(), x, reduced, shape, static_cast<double>(divisor));
}

bool is(const Invocation& call, std::string_view plugin, std::string_view name) {
  return call.op != nullptr && call.name() == name && call.op->description.plugin == plugin;
}

}  // namespace

bool is_cast(const Invocation& call) { return is(call, "unary", "cast"); }

Tensor defer_primitive_op(Backlog& backlog, const Invocation& call) {
  if (is_cast(call) && call.inputs[0].numel() != 0) {
    return converted(call.inputs[0], parse_dtype(attribute(call, "to").as<std::string>()),
                     &backlog);
  }
  const bool is_sum = is(call, "reduce", "sum") || is(call, "reduce", "mean");
  return is_sum && awaited_group(call.inputs[0]) != 0 ? defer_sum(backlog, call) : Tensor();
}

}  // namespace tl::core
