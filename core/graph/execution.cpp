// Running a graph.

#include <algorithm>

#include "tl/control_flow.hpp"
#include "tl/fuse.hpp"
#include "tl/graph.hpp"
#include "tl/suggest.hpp"
#include "tl/tape.hpp"

namespace tl {
namespace {

void check_input(const Port& port, const Tensor& given) {
  if (port.dtype && *port.dtype != given.dtype()) {
    fail(ErrorKind::dtype, "input '", port.name, "' must be ", *port.dtype, ", but is ",
         given.dtype());
  }
  const auto fits = [](const Extent& declared, std::int64_t extent) {
    return declared.size < 0 || declared.size == extent;
  };
  if (port.shape && !std::ranges::equal(*port.shape, given.shape(), fits)) {
    fail(ErrorKind::shape, "input '", port.name, "' must have the shape ", declared_shape(port),
         ", but has ", given.shape());
  }
}

}  // namespace

class Graph::Execution {
 public:
  Execution(const Graph& graph, const GraphOptions& options)
      : values(graph.constants_), graph_(graph), options_(options) {}

  /// As a value of its own, so that its gradient counts only the uses of this name.
  void keep(const std::string& name) {
    const Slot slot = graph_.names_.at(name);
    if (values[slot].has_value()) values[slot] = kept[name] = identity(tensor_at(slot));
    to_keep_.emplace(slot, name);
  }

  /// With a Fusion of its own, it labels each node's ops with the node's position.
  void run_nodes(Fusion* own, const std::function<void()>& conclude) {
    std::size_t index = 0;
    try {
      for (; index < graph_.nodes_.size(); ++index) {
        if (own != nullptr) own->set_label(index);
        run_node(index);
      }
      conclude();
      if (own != nullptr) own->finish();
    } catch (const Error& error) {
      if (const auto failed = Fusion::failed_label()) {
        if (own == nullptr) throw;
        index = *failed;
      }
      if (index >= graph_.nodes_.size() || !graph_.nodes_[index].locate) throw;
      throw Error(error.kind(), graph_.nodes_[index].locate(error.what()));
    }
  }

  Tensor tensor_at(Slot slot) const {
    const Value& value = values[slot];
    if (!value.is_number()) return value.as<Tensor>();
    return graph_.registry_->full({}, value.as<Scalar>(),
                                  dtype_for(value.type(), graph_.number_dtype_), graph_.device_);
  }

  Values values;
  Bindings kept;

 private:
  void run_node(std::size_t index) try {
    const Node& node = graph_.nodes_[index];
    const auto free_after_last_use = [&](const std::vector<Slot>& slots) {
      for (const Slot slot : slots) {
        if (graph_.last_use_[slot] == index) values[slot] = std::nullopt;
      }
    };
    Values arguments;
    arguments.reserve(node.inputs.size());
    for (const Slot slot : node.inputs) arguments.push_back(values[slot]);
    free_after_last_use(node.inputs);

    Values results = node.run(arguments, options_);
    if (results.size() < node.outputs.size()) {
      fail(ErrorKind::arity, "it gives ", results.size(), " outputs, not ", node.outputs.size());
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      const Slot slot = node.outputs[i];
      if (slot != 0) values[slot] = std::move(results[i]);
      if (const auto name = to_keep_.find(slot); name != to_keep_.end()) keep(name->second);
    }
    free_after_last_use(node.outputs);
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::memory, "out of memory");
  }

  const Graph& graph_;
  const GraphOptions& options_;
  std::map<Slot, std::string> to_keep_;
};

void Graph::check_names(const Bindings& inputs, const GraphOptions& options) const {
  std::map<std::string, const Port*> ports;
  for (const Port& port : inputs_) ports[port.name] = &port;
  for (const auto& [name, tensor] : inputs) {
    if (ports.contains(name) || weights_.contains(name)) continue;
    fail(ErrorKind::argument, "there is no input or weight named '", name, "'",
         did_you_mean(name, ports));
  }
  std::string missing;
  for (const Port& port : inputs_) {
    if (!inputs.contains(port.name)) missing += (missing.empty() ? "'" : ", '") + port.name + "'";
  }
  if (!missing.empty()) fail(ErrorKind::arity, "no value was given for ", missing);
  for (const std::string& name : options.keep) {
    if (names_.contains(name)) continue;
    fail(ErrorKind::argument, "there is no value named '", name, "'", did_you_mean(name, names_));
  }
}

GraphResults Graph::run(const Bindings& inputs, const GraphOptions& options,
                        const std::function<void(const GraphResults&)>& then) const {
  check_names(inputs, options);
  for (const Port& port : inputs_) check_input(port, inputs.at(port.name));
  Execution execution(*this, options);
  for (const auto& [name, tensor] : inputs) {
    if (const auto declared = weight_ports_.find(name); declared != weight_ports_.end()) {
      check_input(declared->second, tensor);
    } else if (const auto weight = weights_.find(name); weight != weights_.end()) {
      Port port{name, weight->second.dtype(), std::vector<Extent>()};
      for (const std::int64_t size : weight->second.shape()) port.shape->push_back({size});
      check_input(port, tensor);
    }
    execution.values[names_.at(name)] = tensor.to(device_);
  }
  for (const std::string& name : options.keep) execution.keep(name);

  GraphResults results;
  const auto conclude = [&] {
    results.kept = std::move(execution.kept);
    for (const Port& port : outputs_) {
      Tensor output = execution.tensor_at(port.slot);
      if (output.device() != device_) output = output.to(device_);  // which would run its pass
      results.outputs.push_back({port.name, detail::as_result(output)});
    }
    if (then) then(results);
  };
  if (options.fuse) {
    Fusion fusion(options.on_pass);
    execution.run_nodes(&fusion, conclude);
  } else {
    const NoFusion at_once;
    execution.run_nodes(nullptr, conclude);
  }
  return results;
}

Values Graph::apply(Values inputs, const GraphOptions& options) const {
  if (inputs.size() != inputs_.size()) {
    fail(ErrorKind::arity, "the graph takes ", inputs_.size(), " inputs, but got ", inputs.size());
  }
  Execution execution(*this, options);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    execution.values[inputs_[i].slot] = std::move(inputs[i]);
  }
  execution.run_nodes(nullptr, [] {});
  Values results;
  for (const Port& port : outputs_) results.push_back(execution.values[port.slot]);
  return results;
}

}  // namespace tl
