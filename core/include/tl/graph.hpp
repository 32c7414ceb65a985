#pragma once

// A computation as data, such as an ONNX model or an expression. Link tl::graph.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tl/files.hpp"
#include "tl/registry.hpp"

namespace tl {

using Bindings = std::map<std::string, Tensor>;
using Values = std::vector<Value>;

/// Numbers a graph's values. 0 stands for an input or output that is left out.
using Slot = std::size_t;

struct Extent {
  std::int64_t size = -1;  ///< negative if any will do
  std::string symbol;
};

/// An input or output, and what is declared of it.
struct Port {
  std::string name;
  std::optional<DType> dtype;
  std::optional<std::vector<Extent>> shape;
  Slot slot = 0;
};

/// "(batch, 384)", with "?" for what is not declared.
std::string declared_shape(const Port& port);

/// The dtype of numbers that meet no tensor, of which `widest` is the last in ValueType's order.
DType dtype_for(ValueType widest, DType default_dtype);

struct GraphOptions {
  bool fuse = true;
  /// Named values to hand back, to look at or to differentiate for.
  std::set<std::string> keep;
  /// A loop that goes on past this fails.
  std::int64_t max_iterations = std::numeric_limits<std::int64_t>::max();
  /// Called with the nodes, by position, that had a part in each fused pass.
  std::function<void(const std::vector<std::size_t>&)> on_pass;
};

struct Node {
  std::string op;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::function<Values(Values& inputs, const GraphOptions&)> run;
  /// Says where in the source a message belongs.
  std::function<std::string(const std::string& message)> locate;
};

struct GraphResults {
  std::vector<NamedTensor> outputs;
  Bindings kept;

  /// An output, by name.
  const Tensor& operator[](const std::string& name) const;
};

/// Its registry must outlive it, and not move. Any number of threads may run one.
class Graph {
 public:
  /// A plain number that is an output, or is kept, gets `number_dtype`.
  explicit Graph(const Registry& registry, Device device = cpu, DType number_dtype = DType::float32)
      : registry_(&registry), device_(device), number_dtype_(number_dtype) {}

  /// Moves the inputs to the graph's device, and frees each value after its last use. An input may
  /// also stand in for a weight. Open tapes record it, as they do any ops.
  /// `then` sees the results while their last fused pass still waits, so that a gradient which it
  /// takes can share that pass.
  GraphResults run(const Bindings& inputs, const GraphOptions& options = {},
                   const std::function<void(const GraphResults&)>& then = {}) const;
  /// For a node that has a graph of its own: by position, unchecked, and in the caller's fusion.
  Values apply(Values inputs, const GraphOptions& options) const;

  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const Bindings& weights() const { return weights_; }
  /// Of inputs, weights and intermediate values.
  const std::map<std::string, Slot>& names() const { return names_; }

  /// In Graphviz's language, with a box around the nodes of each pass.
  std::string to_dot(const std::vector<std::vector<std::size_t>>& passes = {}) const;

  // ---- Building, in the order in which it runs ----

  Slot add_input(Port port);
  Slot add_constant(Value value);
  Slot add_weight(const std::string& name, const Tensor& tensor);
  /// What an input that stands in for this weight must be. By default it must be just like it.
  void declare_weight(const Port& port) { weight_ports_[port.name] = port; }
  /// For a node's output.
  Slot add_slot() { return add_constant(std::nullopt); }
  void add_node(Node node);
  void add_name(const std::string& name, Slot slot);
  void add_output(Port port);

 private:
  class Execution;

  void require_slot(Slot slot) const;
  void check_names(const Bindings& inputs, const GraphOptions& options) const;

  const Registry* registry_;
  Device device_;
  DType number_dtype_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<Node> nodes_;
  Bindings weights_;
  std::map<std::string, Port> weight_ports_;
  std::map<std::string, Slot> names_;
  Values constants_ = Values(1, std::nullopt);  // one for each slot
  std::vector<std::size_t> last_use_{0};        // the node, for each slot
};

}  // namespace tl
