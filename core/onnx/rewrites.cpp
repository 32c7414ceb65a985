#include "rewrites.hpp"

#include <algorithm>

#include "order.hpp"

namespace tl::onnx {
namespace {

struct Instantiation {
  std::map<std::string, Attribute> attributes;
  std::set<std::string> left_out;
  std::size_t& node_count;

  /// A graph is copied too, since importing it uses up its weights.
  Attribute own_copy(const Attribute& attribute) const {
    const auto* graph = std::get_if<std::shared_ptr<GraphDef>>(&attribute);
    return graph != nullptr ? std::make_shared<GraphDef>(apply(**graph)) : attribute;
  }

  GraphDef apply(GraphDef graph) const {
    node_count += graph.nodes.size();
    for (NodeDef& node : graph.nodes) {
      std::ranges::replace_if(node.inputs, [&](auto& name) { return left_out.contains(name); }, "");
      for (const auto& [name, attribute] : std::exchange(node.attributes, {})) {
        const auto* reference = std::get_if<AttributeReference>(&attribute);
        if (reference == nullptr) {
          node.attributes[name] = own_copy(attribute);
        } else if (const auto given = attributes.find(reference->name); given != attributes.end()) {
          node.attributes[name] = Instantiation{{}, {}, node_count}.own_copy(given->second);
        }
      }
    }
    return graph;
  }
};

}  // namespace

GraphDef instantiate(const FunctionDef& function, const NodeDef& call, std::size_t& node_count) {
  if (call.inputs.size() > function.body.inputs.size() ||
      call.outputs.size() > function.body.outputs.size()) {
    fail(ErrorKind::arity, "it has more inputs or outputs than the model's function of that name");
  }
  Instantiation instantiation{call.attributes, {}, node_count};
  instantiation.attributes.insert(function.defaults.begin(), function.defaults.end());
  for (std::size_t i = 0; const Declaration& input : function.body.inputs) {
    if (i >= call.inputs.size() || call.inputs[i].empty())
      instantiation.left_out.insert(input.port.name);
    ++i;
  }
  GraphDef body = instantiation.apply(function.body);
  std::erase_if(body.inputs,
                [&](auto& input) { return instantiation.left_out.contains(input.port.name); });
  return body;
}

void bypass_split_sequences(GraphDef& graph) {
  const auto is_split = [](const NodeDef& node) {
    return node.full_op() == "SplitToSequence" && !node.inputs.empty() && node.inputs.size() <= 2 &&
           node.outputs.size() == 1;
  };
  std::map<std::string, const NodeDef*> splits;
  for (const NodeDef& node : graph.nodes) {
    if (is_split(node)) splits[node.outputs[0]] = &node;
  }
  if (splits.empty()) return;

  std::set<std::string> still_read;
  for (const Declaration& output : graph.outputs) still_read.insert(output.port.name);
  for (NodeDef& node : graph.nodes) {
    if (node.full_op() == "SequenceAt" && node.inputs.size() == 2 &&
        splits.contains(node.inputs[0])) {
      const NodeDef& split = *splits.at(node.inputs[0]);
      node.op = part_of_split;
      node.attributes = split.attributes;
      node.inputs = {split.inputs[0], node.inputs[1],
                     split.inputs.size() > 1 ? split.inputs[1] : ""};
    }
    still_read.merge(names_read(node));
  }
  std::erase_if(graph.nodes, [&](const NodeDef& node) {
    return is_split(node) && !still_read.contains(node.outputs[0]);
  });
}

}  // namespace tl::onnx
