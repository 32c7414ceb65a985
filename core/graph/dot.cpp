// Drawing a graph.

#include <fmt/format.h>

#include "tl/graph.hpp"
#include "tl/print.hpp"

namespace tl {
namespace {

/// Graphviz reads backslashes and HTML entities in a label.
std::string quoted_label(std::string_view text) {
  std::string label = "\"";
  for (const char character : text) {
    if (character == '"' || character == '\\') label += '\\';
    const bool is_control = static_cast<unsigned char>(character) < ' ';
    label += character == '&' ? "&amp;" : std::string(1, is_control ? ' ' : character);
  }
  return label + '"';
}

/// A node whose ops took part in several passes is drawn in the last.
std::string clusters(const std::vector<std::vector<std::size_t>>& passes) {
  std::string text;
  std::set<std::size_t> placed;
  for (std::size_t pass = passes.size(); pass-- > 0;) {
    std::set<std::size_t> members;
    for (const std::size_t node : passes[pass]) {
      if (placed.insert(node).second) members.insert(node);
    }
    if (members.size() < 2) continue;
    text.insert(0, fmt::format("  subgraph cluster_{} {{ label=\"fused\"; style=rounded; n{}; }}\n",
                               pass, fmt::join(members, "; n")));
  }
  return text;
}

}  // namespace

std::string Graph::to_dot(const std::vector<std::vector<std::size_t>>& passes) const {
  std::string text = "digraph {\n  node [shape=box];\n";
  const auto draw = [&](const std::string& id, std::string_view label, std::string_view more) {
    text += fmt::format("  {} [label={}{}];\n", id, quoted_label(label), more);
    return id;
  };
  std::vector<std::string> source(constants_.size());
  const auto connect = [&](Slot slot, const std::string& to) {
    if (source[slot].empty() && constants_[slot].is_number()) {
      source[slot] =
          draw(fmt::format("v{}", slot), to_string(constants_[slot]), ", shape=plaintext");
    }
    if (!source[slot].empty()) text += fmt::format("  {} -> {};\n", source[slot], to);
  };

  for (const Port& port : inputs_) {
    source[port.slot] = draw(fmt::format("v{}", port.slot), port.name, ", shape=ellipse");
  }
  for (const auto& [name, tensor] : weights_) {
    const Slot slot = names_.at(name);
    source[slot] = draw(fmt::format("v{}", slot), name, ", shape=plaintext");
  }
  for (std::size_t i = 0; const Node& node : nodes_) {
    const std::string id = draw(fmt::format("n{}", i++), node.op, "");
    for (const Slot slot : node.inputs) connect(slot, id);
    for (const Slot slot : node.outputs) source[slot] = slot != 0 ? id : "";
  }
  for (std::size_t i = 0; const Port& port : outputs_) {
    connect(port.slot, draw(fmt::format("out{}", i++), port.name, ", shape=ellipse"));
  }
  return text + clusters(passes) + "}\n";
}

}  // namespace tl
