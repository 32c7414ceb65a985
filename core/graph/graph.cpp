// Building a graph.

#include "tl/graph.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tl/suggest.hpp"

namespace tl {

std::string declared_shape(const Port& port) {
  if (!port.shape) return "?";
  std::vector<std::string> extents;
  for (const auto& [size, symbol] : *port.shape) {
    extents.push_back(size >= 0 ? std::to_string(size) : symbol.empty() ? "?" : symbol);
  }
  return fmt::format("({}{})", fmt::join(extents, ", "), extents.size() == 1 ? "," : "");
}

DType dtype_for(ValueType widest, DType default_dtype) {
  if (widest == ValueType::boolean) return DType::boolean;
  if (widest != ValueType::complex || dtypes::complexes.contains(default_dtype))
    return default_dtype;
  return default_dtype == DType::float64 ? DType::complex128 : DType::complex64;
}

const Tensor& GraphResults::operator[](const std::string& name) const {
  const auto found = std::ranges::find(outputs, name, &NamedTensor::name);
  if (found != outputs.end()) return found->tensor;
  std::vector<std::string> known(outputs.size());
  std::ranges::transform(outputs, known.begin(), &NamedTensor::name);
  fail(ErrorKind::not_found, "there is no output named '", name, "'", did_you_mean(name, known));
}

void Graph::require_slot(Slot slot) const {
  if (slot >= constants_.size()) fail(ErrorKind::argument, "the graph has no slot ", slot);
}

Slot Graph::add_constant(Value value) {
  constants_.push_back(std::move(value));
  last_use_.push_back(nodes_.size());
  return constants_.size() - 1;
}

Slot Graph::add_input(Port port) {
  port.slot = add_slot();
  add_name(port.name, port.slot);
  return inputs_.emplace_back(std::move(port)).slot;
}

Slot Graph::add_weight(const std::string& name, const Tensor& tensor) {
  add_name(name, add_constant(tensor));
  weights_[name] = tensor;
  return names_[name];
}

void Graph::add_name(const std::string& name, Slot slot) {
  require_slot(slot);
  if (!names_.emplace(name, slot).second) {
    fail(ErrorKind::argument, "two values are named '", name, "'");
  }
}

void Graph::add_node(Node node) {
  for (const auto* slots : {&node.inputs, &node.outputs}) {
    for (const Slot slot : *slots) {
      require_slot(slot);
      last_use_[slot] = std::max(last_use_[slot], nodes_.size());
    }
  }
  nodes_.push_back(std::move(node));
}

void Graph::add_output(Port port) {
  require_slot(port.slot);
  last_use_[port.slot] = std::numeric_limits<std::size_t>::max();
  outputs_.push_back(std::move(port));
}

}  // namespace tl
