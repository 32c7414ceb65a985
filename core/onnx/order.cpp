#include "order.hpp"

#include <algorithm>
#include <queue>

namespace tl::onnx {

std::set<std::string> names_read(const NodeDef& node) {
  std::set<std::string> names(node.inputs.begin(), node.inputs.end());
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto* graph = std::get_if<std::shared_ptr<GraphDef>>(&attribute))
      names.merge(outer_names(**graph));
  }
  names.erase("");
  return names;
}

std::set<std::string> outer_names(const GraphDef& graph) {
  std::set<std::string> names;
  for (const NodeDef& node : graph.nodes) names.merge(names_read(node));
  for (const Declaration& output : graph.outputs) names.insert(output.port.name);
  for (const Declaration& input : graph.inputs) names.erase(input.port.name);
  for (const StoredTensor& tensor : graph.initializers) names.erase(tensor.name);
  for (const NodeDef& node : graph.nodes) {
    for (const std::string& output : node.outputs) names.erase(output);
  }
  return names;
}

std::vector<NodeDef*> running_order(GraphDef& graph) {
  const std::size_t count = graph.nodes.size();
  std::map<std::string_view, std::size_t> makers;
  for (std::size_t i = 0; i < count; ++i) {
    for (const std::string& output : graph.nodes[i].outputs) makers.emplace(output, i);
  }
  std::vector<std::vector<std::size_t>> readers(count);
  std::vector<std::size_t> unmet(count);
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t i = 0; i < count; ++i) {
    for (const std::string& name : names_read(graph.nodes[i])) {
      if (const auto maker = makers.find(name); maker != makers.end()) {
        readers[maker->second].push_back(i);
        ++unmet[i];
      }
    }
    if (unmet[i] == 0) ready.push(i);
  }

  std::vector<NodeDef*> order;
  while (!ready.empty()) {
    const std::size_t next = ready.top();
    ready.pop();
    order.push_back(&graph.nodes[next]);
    for (const std::size_t reader : readers[next]) {
      if (--unmet[reader] == 0) ready.push(reader);
    }
  }
  if (order.size() == count) return order;
  const auto stuck = std::ranges::find_if(unmet, [](std::size_t inputs) { return inputs != 0; });
  fail(ErrorKind::file, "its nodes form a cycle, for which a ",
       graph.nodes[stuck - unmet.begin()].op, " node waits");
}

}  // namespace tl::onnx
