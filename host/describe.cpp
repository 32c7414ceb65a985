#include <fmt/format.h>

#include "../core/onnx/tensors.hpp"
#include "commands.hpp"
#include "json.hpp"
#include "model.hpp"
#include "tl/files.hpp"
#include "tl/print.hpp"
#include "values.hpp"

namespace tl::host {
namespace {

void describe_file(const Registry& registry, const std::string& path, bool json) {
  Json arrays = Json::array();
  Json unsupported = Json::object();
  for (const StoredArray& array :
       load_some(registry, path_from_utf8(path), [](const auto&) { return false; })) {
    if (!array.dtype) {
      unsupported[array.name] = array.problem;
      if (!json) fmt::print("{:<16} {}\n", array.name, array.problem);
      continue;
    }
    arrays.push_back(
        {{"name", array.name}, {"dtype", to_string(*array.dtype)}, {"shape", array.shape}});
    if (!json) fmt::print("{:<16} {:<10} {}\n", array.name, *array.dtype, Dims(array.shape));
  }
  if (json) print_json({{"arrays", arrays}, {"unsupported", unsupported}});
}

void row(std::string_view label, const std::string& text) {
  fmt::print("  {:<11} {}\n", label, text);
}

Json describe_ports(const char* role, const std::vector<Port>& ports, bool json) {
  Json list = Json::array();
  for (const Port& port : ports) {
    const std::string dtype(port.dtype ? to_string(*port.dtype) : "?");
    Json shape = port.shape ? Json::array() : Json();
    for (const auto& [size, symbol] : port.shape.value_or(std::vector<Extent>())) {
      shape.push_back(size >= 0 ? Json(size) : symbol.empty() ? Json() : Json(symbol));
    }
    list.push_back(
        {{"name", port.name}, {"dtype", port.dtype ? Json(dtype) : Json()}, {"shape", shape}});
    if (!json) row(role, fmt::format("{}: {} {}", port.name, dtype, declared_shape(port)));
  }
  return list;
}

void count_ops(const onnx::GraphDef& graph, std::map<std::string, int>& counts) {
  for (const onnx::NodeDef& node : graph.nodes) {
    ++counts[node.full_op()];
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* body = std::get_if<std::shared_ptr<onnx::GraphDef>>(&attribute))
        count_ops(**body, counts);
    }
  }
}

void describe_model(const Registry& registry, const std::string& path, bool json) {
  onnx::Model model = read_model(path);
  const auto [graph, problems] = onnx::outline_model(registry, model);
  std::map<std::string, int> ops;
  count_ops(model.graph, ops);
  Json weights = Json::array();
  for (const onnx::StoredTensor& weight : model.graph.initializers) {
    weights.push_back(
        {{"name", weight.name}, {"dtype", onnx::type_name(weight.type)}, {"shape", weight.shape}});
  }
  if (!json) {
    fmt::print("{}: opset {}{}\n", path, model.opset,
               model.producer.empty() ? "" : ", from " + model.producer);
  }
  const Json inputs = describe_ports("input", graph.inputs(), json);
  const Json outputs = describe_ports("output", graph.outputs(), json);
  if (json) {
    return print_json({{"opset", model.opset},
                       {"producer", model.producer},
                       {"inputs", inputs},
                       {"outputs", outputs},
                       {"weights", weights},
                       {"ops", ops},
                       {"problems", problems}});
  }
  if (!weights.empty()) row("weights", fmt::format("{}, which --json lists", weights.size()));
  for (const auto& [op, count] : ops) row("op", fmt::format("{} x {}", op, count));
  for (const std::string& problem : problems) row("cannot run", problem);
}

std::string default_of(const auto& parameter) {
  return parameter.default_value.empty() ? "optional" : "default " + parameter.default_value;
}

void describe_op(const Registry& registry, const OpDescription& op) {
  fmt::print("{}\n{}{}\n", op.signature(), op.summary, op.summary.empty() ? "" : "\n");
  for (const InputDescription& input : op.inputs) {
    row("input", input.name + (input.dtypes.empty() ? "" : ": " + to_string(input.dtypes)) +
                     (input.variadic ? ", one or more" : "") +
                     (input.optional ? ", " + default_of(input) : ""));
  }
  for (const AttributeDescription& attribute : op.attributes) {
    row("attribute", fmt::format("{}: {}, {}", attribute.name, attribute.type,
                                 attribute.required ? "required" : default_of(attribute)));
  }
  if (op.outputs != 1) row("outputs", std::to_string(op.outputs));
  for (const KernelDescription& kernel : op.kernels) {
    row("device", fmt::format("{}: {}", kernel.device, kernel.dtypes));
  }
  row("derivative", op.derivative);
  row("form", op.form);
  for (const auto& [plugin, manifest] : registry.plugins()) {
    if (plugin.name != op.plugin) continue;
    row("plugin", fmt::format("{} {} ({})", plugin.name, plugin.version, manifest.string()));
  }
}

}  // namespace

void describe(const Registry& registry, const std::string& subject, bool json) {
  if (names_arrays(subject) && !registry.contains(subject))
    return describe_file(registry, subject, json);
  if (is_model_file(subject) && !registry.contains(subject))
    return describe_model(registry, subject, json);
  OpDescription op = registry.get(subject);
  op.kernels = registry.kernels(subject);
  if (!json) return describe_op(registry, op);
  Json description = Json::parse(to_json(op));
  description["plugin"] = op.plugin;
  print_json(description);
}

}  // namespace tl::host
