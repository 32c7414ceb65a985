#include <fmt/format.h>

#include "commands.hpp"
#include "json.hpp"
#include "tl/files.hpp"
#include "tl/print.hpp"

namespace tl::host {
namespace {

void describe_file(const Registry& registry, const std::string& path, bool json) {
  Json arrays = Json::array();
  const FileContents contents = load_supported(registry, path_from_utf8(path));
  for (const auto& [name, tensor] : contents.arrays) {
    arrays.push_back(
        {{"name", name}, {"dtype", to_string(tensor.dtype())}, {"shape", Shape(tensor.shape())}});
    if (!json) fmt::print("{:<16} {:<10} {}\n", name, tensor.dtype(), tensor.shape());
  }
  if (json) return print_json({{"arrays", arrays}, {"unsupported", contents.unsupported}});
  for (const auto& [name, reason] : contents.unsupported) fmt::print("{:<16} {}\n", name, reason);
}

void row(std::string_view label, const std::string& text) {
  fmt::print("  {:<11} {}\n", label, text);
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
  if (is_tensor_file(subject) && !registry.contains(subject))
    return describe_file(registry, subject, json);
  OpDescription op = registry.get(subject);
  op.kernels = registry.kernels(subject);
  if (!json) return describe_op(registry, op);
  Json description = Json::parse(to_json(op));
  description["plugin"] = op.plugin;
  print_json(description);
}

}  // namespace tl::host
