// A node of another domain, which a plugin's op runs.

#include <algorithm>

#include "operator.hpp"

namespace tl::onnx {
namespace {

std::string full_name(const NodeDef& node) {
  std::string plugin = node.domain;
  std::ranges::replace(plugin, '.', '_');  // a plugin's name has no dots
  return plugin + "." + node.op;
}

std::optional<Value> read_attribute(NodeReader& node, const AttributeDescription& attribute) {
  const auto found = node.def.attributes.find(attribute.name);
  if (found == node.def.attributes.end() && !attribute.required) return std::nullopt;
  const auto is = [&]<class T>(const T& /*kind*/) {
    return found != node.def.attributes.end() && std::holds_alternative<T>(found->second);
  };
  const std::string& name = attribute.name;
  if (attribute.type == "bool") return node.required<std::int64_t>(name) != 0;
  if (attribute.type == "string") return node.required<std::string>(name);
  // As in an expression, 2 serves as 2.0, and as [2].
  if (attribute.type == "int" || is(std::int64_t{})) return node.required<std::int64_t>(name);
  if (attribute.type == "float") return node.required<double>(name);
  if (attribute.type == "ints" || is(Shape{})) return node.required<Shape>(name);
  return node.required<std::vector<double>>(name);
}

}  // namespace

std::optional<std::string> find_plugin_op(const NodeDef& node, const Registry& registry) {
  if (registry.contains(full_name(node))) return full_name(node);
  const bool is_in_process =
      registry.contains(node.op) && std::ranges::count(registry.list_ops(), node.op) != 0;
  if (is_in_process) return node.op;
  return std::nullopt;
}

Kernel read_plugin_node(NodeReader& node, const Registry& registry) {
  std::string name = find_plugin_op(node.def, registry).value_or(full_name(node.def));
  registry.schema(name);  // so that an op that is missing, or does not load, is known now
  const OpDescription& op = registry.get(name);
  const bool is_variadic = !op.inputs.empty() && op.inputs.back().variadic;
  if ((node.def.inputs.size() > op.inputs.size() && !is_variadic) ||
      std::cmp_greater(node.def.outputs.size(), op.outputs)) {
    fail(ErrorKind::arity, "it has too many inputs or outputs for ", op.signature());
  }
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    if (op.inputs[i].optional || node.has_input(i)) continue;
    fail(ErrorKind::arity, "its input '", op.inputs[i].name, "' is missing");
  }
  Attributes attributes;
  for (const AttributeDescription& attribute : op.attributes) {
    if (auto value = read_attribute(node, attribute))
      attributes.push_back({attribute.name, std::move(*value)});
  }
  return [name = std::move(name), attributes = std::move(attributes)](const Arguments& in) {
    return in.registry.call_all(name, in.all(), attributes);
  };
}

}  // namespace tl::onnx
