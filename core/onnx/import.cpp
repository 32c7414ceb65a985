#include "import.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "operator.hpp"
#include "order.hpp"
#include "rewrites.hpp"
#include "tensors.hpp"

namespace tl::onnx {
namespace {

constexpr std::int64_t newest_opset = 29;
// A few lines of functions can call each other without end, or stand for billions of nodes.
constexpr int deepest_function = 32;
constexpr std::size_t most_function_nodes = 1 << 18;

/// What surrounds a graph: the model, or a call of one of its functions.
struct Scope {
  std::int64_t opset;
  int depth = 0;
};

/// What a model's graphs share.
struct Import {
  const Registry& registry;
  const Model& model;
  Device device;
  bool is_outline;
  std::map<std::string, std::pair<std::string, int>> problems;  // the first one's text, and a count
  std::size_t function_nodes = 0;

  /// Faults of one kind, which are alike but for their subject, make one line.
  template <class Body>
  void attempt(const std::string& kind, const std::string& subject, const Body& body) {
    try {
      body();
    } catch (const Error& error) {
      const std::string line = subject + ": " + error.what();
      if (!is_outline) throw Error(error.kind(), line);
      ++problems.try_emplace(kind + error.what(), line, 0).first->second.second;
    }
  }

  Tensor load(StoredTensor& stored) const {
    if (is_outline) {
      check_tensor(stored, model.path);
      return {};
    }
    const Tensor tensor = load_tensor(registry, stored, model.path);
    std::string().swap(stored.bytes);
    return may_be_shape(tensor) ? tensor : tensor.to(device);
  }
};

Graph import_graph(Import& import, GraphDef& def, const std::set<std::string>& outer, Scope scope);

class Reader : public NodeReader {
 public:
  Reader(Import& import, NodeDef& node, Scope scope)
      : NodeReader(node, scope.opset), inputs(node.inputs), import_(import), scope_(scope) {}

  Subgraph subgraph(const std::string& name) override {
    GraphDef& body = *required<std::shared_ptr<GraphDef>>(name);
    const std::set<std::string> outer = outer_names(body);
    const auto graph = std::make_shared<const Graph>(import_graph(import_, body, outer, scope_));
    inputs.insert(inputs.end(), outer.begin(), outer.end());
    return {graph, graph->inputs().size() - outer.size(), inputs.size() - outer.size()};
  }
  Tensor tensor(StoredTensor& stored) override { return import_.load(stored); }

  Tensor constant() {
    if (def.outputs.size() != 1 || def.attributes.size() != 1)
      fail(ErrorKind::arity, "it must have one value and one output");
    const Registry& registry = import_.registry;
    if (auto* stored = find<StoredTensor>("value")) return tensor(*stored);
    if (const auto* number = find<std::int64_t>("value_int")) return registry.scalar(*number);
    if (const auto* list = find<Shape>("value_ints")) return registry.tensor(*list);
    if (const auto* number = find<double>("value_float"))
      return registry.full({}, *number, DType::float32, import_.device);
    const auto* list = find<std::vector<double>>("value_floats");
    refuse_other_attributes();
    if (list == nullptr) fail(ErrorKind::argument, "it has no value");
    return registry.tensor(std::vector<float>(list->begin(), list->end())).to(import_.device);
  }

  Kernel kernel() {
    const auto function = import_.model.functions.find({def.full_op(), def.overload});
    const bool is_function =
        function != import_.model.functions.end() && !find_plugin_op(def, import_.registry);
    Kernel made = is_function          ? read_call(function->second)
                  : def.domain.empty() ? read_standard_node(*this)
                                       : read_plugin_node(*this, import_.registry);
    refuse_other_attributes();
    return made;
  }

  std::vector<std::string> inputs;

 private:
  Kernel read_call(const FunctionDef& function) {
    if (scope_.depth == deepest_function || import_.function_nodes > most_function_nodes) {
      fail(ErrorKind::file, "the model's functions nest over ", deepest_function,
           " deep, or stand for over ", most_function_nodes, " nodes");
    }
    if (function.opset > newest_opset)
      fail(ErrorKind::file, "its function's opset is ", function.opset,
           ", and the newest that tl knows is ", newest_opset);
    for (const std::string& name : function.attributes) ignore(name);
    GraphDef body = instantiate(function, def, import_.function_nodes);
    const Scope scope{function.opset != 0 ? function.opset : opset, scope_.depth + 1};
    const Subgraph call{std::make_shared<const Graph>(import_graph(import_, body, {}, scope)),
                        body.inputs.size(), 0};
    return [call](const Arguments& in) {
      Tensors given;
      for (Value& input : in.values) {
        if (input.has_value()) given.push_back(std::exchange(input, std::nullopt).as<Tensor>());
      }
      return call(in, std::move(given));
    };
  }

  Import& import_;
  Scope scope_;
};

Slot slot_of(const Graph& graph, const std::string& name) {
  if (name.empty()) return 0;
  const auto found = graph.names().find(name);
  if (found == graph.names().end()) fail(ErrorKind::file, "nothing gives the value '", name, "'");
  return found->second;
}

void import_node(Import& import, Graph& graph, NodeDef& def, Scope scope) {
  Reader reader(import, def, scope);
  Node node{def.full_op()};
  const auto attempt = [&](const auto& body) { import.attempt(node.op, node.op, body); };
  if (node.op == "Constant") {
    Tensor value;
    attempt([&] { value = reader.constant(); });
    for (const std::string& name : def.outputs)
      attempt([&] { graph.add_name(name, graph.add_constant(value)); });
    return;
  }

  attempt([&] {
    node.run = [kernel = reader.kernel(), registry = &import.registry, device = import.device,
                own = def.inputs.size()](Values& inputs, const GraphOptions& options) {
      Results results = kernel(Arguments(*registry, device, options, inputs, own));
      return Values(std::make_move_iterator(results.begin()),
                    std::make_move_iterator(results.end()));
    };
  });
  for (const std::string& name : reader.inputs)
    attempt([&] { node.inputs.push_back(slot_of(graph, name)); });
  for (const std::string& name : def.outputs) {
    node.outputs.push_back(name.empty() ? 0 : graph.add_slot());
    if (!name.empty()) attempt([&] { graph.add_name(name, node.outputs.back()); });
  }
  const std::string place = !def.name.empty() || def.outputs.empty()
                                ? fmt::format("{} node '{}': ", node.op, def.name)
                                : fmt::format("{} node giving '{}': ", node.op, def.outputs[0]);
  node.locate = [place](const std::string& message) { return place + message; };
  graph.add_node(std::move(node));
}

Port import_port(Import& import, const char* role, const Declaration& declaration) {
  Port port = declaration.port;
  import.attempt("", fmt::format("{} '{}'", role, port.name), [&] {
    if (declaration.type != undeclared) port.dtype = to_dtype(declaration.type);
  });
  return port;
}

Graph import_graph(Import& import, GraphDef& def, const std::set<std::string>& outer, Scope scope) {
  Graph graph(import.registry, import.device);
  for (StoredTensor& stored : def.initializers) {
    Tensor weight;
    import.attempt("", "weight '" + stored.name + "'", [&] { weight = import.load(stored); });
    graph.add_weight(stored.name, weight);
  }
  for (const Declaration& input : def.inputs) {
    Port port = import_port(import, "input", input);
    // An initializer with an input's name is that input's default.
    if (graph.weights().contains(port.name)) {
      graph.declare_weight(port);
    } else {
      graph.add_input(std::move(port));
    }
  }
  bypass_split_sequences(def);
  for (const std::string& name : outer) graph.add_input({name});
  for (NodeDef* node : running_order(def)) import_node(import, graph, *node, scope);
  for (const Declaration& output : def.outputs) {
    Port port = import_port(import, "output", output);
    import.attempt("", "an output", [&] {
      port.slot = slot_of(graph, port.name);
      if (port.slot == 0) fail(ErrorKind::file, "it has no name");
    });
    graph.add_output(std::move(port));
  }
  return graph;
}

}  // namespace

Outline outline_model(const Registry& registry, Model& model) try {
  Import import{registry, model, cpu, /*is_outline=*/true};
  Outline outline{import_graph(import, model.graph, {}, {model.opset})};
  const bool needs_opset =
      std::ranges::any_of(model.graph.nodes, &std::string::empty, &NodeDef::domain);
  if (model.opset > newest_opset || (model.opset < 1 && needs_opset)) {
    outline.problems.push_back(
        model.opset < 1 ? "it names no opset"
                        : fmt::format("its opset is {}, and the newest that tl knows is {}",
                                      model.opset, newest_opset));
  }
  if (model.graph.outputs.empty()) outline.problems.emplace_back("it has no output");
  for (const auto& [kind, problem] : import.problems) {
    const auto& [line, count] = problem;
    outline.problems.push_back(count == 1 ? line
                                          : fmt::format("{} (and {} more)", line, count - 1));
  }
  return outline;
} catch (const Error& error) {
  fail(error.kind(), "cannot read ", model.path.string(), ": ", error.what());
}

Graph import_model(const Registry& registry, Model& model, const Device& device) {
  if (const auto problems = outline_model(registry, model).problems; !problems.empty()) {
    fail(ErrorKind::file,
         fmt::format("cannot run {}:\n  {}", model.path.string(), fmt::join(problems, "\n  ")));
  }
  Import import{registry, model, device, /*is_outline=*/false};
  return import_graph(import, model.graph, {}, {model.opset});
}

}  // namespace tl::onnx
