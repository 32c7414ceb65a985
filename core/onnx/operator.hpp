#pragma once

// An ONNX op reads its attributes when the model is loaded, and gives a function that calls tl's
// ops. So whatever it cannot do is known before any work.

#include <functional>
#include <limits>
#include <span>

#include "model.hpp"
#include "tl/ops.hpp"

namespace tl::onnx {

/// A node's inputs in one run.
class Arguments {
 public:
  Arguments(const Registry& owner, const Device& graph_device, const GraphOptions& run_options,
            Values& all, std::size_t own);

  std::size_t size() const { return own_; }
  /// Undefined if it is left out. Shapes are worked out on the CPU, so this one may have been moved
  /// to the device of the others.
  Tensor operator[](std::size_t index) const;
  Tensors all() const;
  /// The elements of an integer input, or `otherwise` if it is left out.
  std::optional<Shape> integers(std::size_t index, std::optional<Shape> otherwise = {}) const;
  /// The same for an input that the op requires.
  Shape list(std::size_t index) const;

  const Registry& registry;
  const Device& device;
  const GraphOptions& options;
  Values& values;  ///< the node's own inputs, and then what its graphs take from around them

 private:
  std::size_t own_;
  bool is_on_device_;
};

struct Results : Tensors {
  Results(Tensor only) : Tensors{std::move(only)} {}
  Results(Tensors several) : Tensors(std::move(several)) {}
};

using Kernel = std::function<Results(const Arguments&)>;

struct Subgraph {
  std::shared_ptr<const Graph> graph;
  std::size_t inputs;       ///< its own, which those from around it follow
  std::size_t first_outer;  ///< where these are in `Arguments::values`

  Tensors operator()(const Arguments& in, Tensors own) const;
};

/// A node that is being loaded. It is refused if it has an attribute that nothing asked for.
class NodeReader {
 public:
  NodeReader(NodeDef& node, std::int64_t model_opset) : def(node), opset(model_opset) {}
  virtual ~NodeReader() = default;

  /// T is one of Attribute's.
  template <class T>
  T* find(const std::string& name) {
    asked_.insert(name);
    const auto found = def.attributes.find(name);
    if (found == def.attributes.end()) return nullptr;
    if (auto* value = std::get_if<T>(&found->second)) return value;
    fail(ErrorKind::argument, "its attribute '", name, "' is of the wrong type");
  }
  template <class T>
  std::optional<T> optional(const std::string& name) {
    const T* value = find<T>(name);
    return value != nullptr ? std::optional(*value) : std::nullopt;
  }
  template <class T>
  T& required(const std::string& name) {
    if (T* value = find<T>(name)) return *value;
    fail(ErrorKind::argument, "it needs the attribute '", name, "'");
  }
  std::int64_t integer(const std::string& name, std::int64_t otherwise) {
    return optional<std::int64_t>(name).value_or(otherwise);
  }
  bool flag(const std::string& name, bool otherwise = false) {
    return integer(name, otherwise) != 0;
  }
  double real(const std::string& name, double otherwise) {
    return optional<double>(name).value_or(otherwise);
  }
  /// The first is the default.
  std::string choice(const std::string& name, std::initializer_list<std::string_view> choices);
  void ignore(const std::string& name) { asked_.insert(name); }
  void refuse_other_attributes() const;

  bool has_input(std::size_t index) const {
    return index < def.inputs.size() && !def.inputs[index].empty();
  }
  void require_inputs(std::size_t begin, std::size_t end) const;
  virtual Subgraph subgraph(const std::string& name) = 0;
  virtual Tensor tensor(StoredTensor& stored) = 0;

  NodeDef& def;
  const std::int64_t opset;

 private:
  std::set<std::string> asked_;
};

inline constexpr std::size_t many = std::numeric_limits<std::size_t>::max();

struct Operator {
  std::string_view name;
  std::size_t required_inputs;
  std::size_t most_inputs;
  Kernel (*read)(NodeReader&);
  std::size_t most_outputs = 1;
  std::int64_t first_opset = 1;  ///< before which it meant something else
};

using Operators = std::span<const Operator>;
Operators elementwise_operators();
Operators reducing_operators();
Operators shaping_operators();
Operators slicing_operators();
Operators indexing_operators();
Operators layer_operators();
Operators control_operators();

Kernel read_einsum(NodeReader& node);

/// For a node of ONNX's own domain.
Kernel read_standard_node(NodeReader& node);
/// The name of the registry's op that a node means, if it has one.
std::optional<std::string> find_plugin_op(const NodeDef& node, const Registry& registry);
Kernel read_plugin_node(NodeReader& node, const Registry& registry);

/// Such a constant stays on the CPU, where reading it waits for nothing.
inline bool may_be_shape(const Tensor& x) {
  return (DType::int32 | DType::int64).contains(x.dtype()) && x.numel() <= TL_MAX_RANK;
}

inline Tensor as_dtype(const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : cast(x, dtype);
}

/// In the dtype for a computation of several steps: float32 for the half types, float64 for
/// integers.
inline Tensor widened(const Tensor& x) {
  return as_dtype(x,
                  dtypes::inexact.contains(x.dtype()) ? compute_dtype(x.dtype()) : DType::float64);
}

/// The elements from `begin` to `end` along one axis.
Tensor part_of(const Tensor& x, std::int64_t axis, std::int64_t begin, std::int64_t end,
               std::int64_t step = 1);

/// With the axes before `axis` as rows, and the rest as columns.
Tensor flattened(const Tensor& x, std::int64_t axis);

}  // namespace tl::onnx
