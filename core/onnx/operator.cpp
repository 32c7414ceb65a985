#include "operator.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tl::onnx {
namespace {

const Operator* find_operator(std::string_view name) {
  for (const Operators list :
       {elementwise_operators(), reducing_operators(), shaping_operators(), slicing_operators(),
        indexing_operators(), layer_operators(), control_operators()}) {
    const auto found = std::ranges::find(list, name, &Operator::name);
    if (found != list.end()) return &*found;
  }
  return nullptr;
}

}  // namespace

Arguments::Arguments(const Registry& owner, const Device& graph_device,
                     const GraphOptions& run_options, Values& all, std::size_t own)
    : registry(owner), device(graph_device), options(run_options), values(all), own_(own) {
  const auto own_values = std::span(values).first(own);
  is_on_device_ = device != cpu && std::ranges::any_of(own_values, [](const Value& value) {
                    return value.has_value() && !value.as<Tensor>().is_on_cpu();
                  });
}

Tensor Arguments::operator[](std::size_t index) const {
  if (index >= own_ || !values[index].has_value()) return {};
  const auto tensor = values[index].as<Tensor>();
  return is_on_device_ ? tensor.to(device) : tensor;
}

Tensors Arguments::all() const {
  Tensors tensors;
  for (std::size_t i = 0; i < own_; ++i) tensors.push_back((*this)[i]);
  return tensors;
}

std::optional<Shape> Arguments::integers(std::size_t index, std::optional<Shape> otherwise) const {
  if (index >= own_ || !values[index].has_value()) return otherwise;
  return list(index);
}

Shape Arguments::list(std::size_t index) const {
  const auto tensor = values.at(index).as<Tensor>();
  if (tensor.dtype() == DType::int64) return tensor.to_vector<std::int64_t>();
  if (!dtypes::integers.contains(tensor.dtype())) {
    fail(ErrorKind::dtype, "input ", index, " must hold integers, but is ", tensor.dtype());
  }
  return cast(tensor.readable(), DType::int64).to_vector<std::int64_t>();
}

Tensors Subgraph::operator()(const Arguments& in, Tensors own) const {
  Values given(std::make_move_iterator(own.begin()), std::make_move_iterator(own.end()));
  const auto outer = std::span(in.values).subspan(first_outer, graph->inputs().size() - inputs);
  given.insert(given.end(), outer.begin(), outer.end());
  Tensors results;
  for (const Value& value : graph->apply(std::move(given), in.options))
    results.push_back(value.as<Tensor>());
  return results;
}

std::string NodeReader::choice(const std::string& name,
                               std::initializer_list<std::string_view> choices) {
  std::string chosen = optional<std::string>(name).value_or(std::string(*choices.begin()));
  if (std::ranges::find(choices, chosen) != choices.end()) return chosen;
  fail(ErrorKind::argument, "its ", name, " is '", chosen, "', and not one of ",
       fmt::format("{}", fmt::join(choices, ", ")));
}

void NodeReader::require_inputs(std::size_t begin, std::size_t end) const {
  for (; begin < end; ++begin) {
    if (!has_input(begin)) fail(ErrorKind::arity, "its input ", begin, " is missing");
  }
}

void NodeReader::refuse_other_attributes() const {
  for (const auto& [name, value] : def.attributes) {
    // ONNX leaves names with two leading underscores to tools.
    if (asked_.contains(name) || name.starts_with("__")) continue;
    fail(ErrorKind::argument, "its attribute '", name, "' is not supported");
  }
}

Kernel read_standard_node(NodeReader& node) {
  const Operator* op = find_operator(node.def.op);
  if (op == nullptr) fail(ErrorKind::not_found, "this op is not supported");
  if (node.opset < op->first_opset) {
    fail(ErrorKind::not_found, "it is supported from opset ", op->first_opset);
  }
  if (node.def.inputs.size() > op->most_inputs) {
    fail(ErrorKind::arity, "it has ", node.def.inputs.size(), " inputs, and takes at most ",
         op->most_inputs);
  }
  if (node.def.outputs.empty() || node.def.outputs.size() > op->most_outputs) {
    fail(ErrorKind::arity, "it cannot have ", node.def.outputs.size(), " outputs");
  }
  const bool is_list = op->required_inputs == 1 && op->most_inputs == many;
  node.require_inputs(0, std::max(op->required_inputs, is_list ? node.def.inputs.size() : 0));
  return op->read(node);
}

Tensor part_of(const Tensor& x, std::int64_t axis, std::int64_t begin, std::int64_t end,
               std::int64_t step) {
  const std::size_t along = resolve_axis(axis, x.ndim());
  SliceConfig part{Shape(x.ndim(), 0), x.shape(), Shape(x.ndim(), 1)};
  part.starts[along] = begin;
  part.limits[along] = end;
  part.strides[along] = step;
  return slice(x, part);
}

Tensor flattened(const Tensor& x, std::int64_t axis) {
  const std::size_t split = axis == x.ndim() ? axis : resolve_axis(axis, x.ndim());
  return reshape(x,
                 {element_count(x.shape().first(split)), element_count(x.shape().subspan(split))});
}

}  // namespace tl::onnx
