#pragma once

// What an ONNX file says, free of protobuf, so that only the reader needs that library.

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "tl/graph.hpp"

namespace tl::onnx {

/// TensorProto.DataType, or one of these for a value that is not a dense tensor.
using ElementType = std::int64_t;
enum : ElementType { undeclared = 0, sequence = -1, map = -2, optional = -3, sparse = -4 };

struct StoredTensor {
  std::string name;
  ElementType type = undeclared;
  Shape shape;
  std::string bytes;
  std::map<std::string, std::string> external;  ///< location, offset and length
};

struct Declaration {
  Port port;  ///< with no dtype yet
  ElementType type = undeclared;
};

struct GraphDef;

/// In a function's body: the value of this attribute of the node that calls it.
struct AttributeReference {
  std::string name;
};

/// The first is for the kinds that no op here takes.
using Attribute =
    std::variant<std::monostate, std::int64_t, double, std::string, Shape, std::vector<double>,
                 StoredTensor, std::shared_ptr<GraphDef>, AttributeReference>;

struct NodeDef {
  std::string name;
  std::string domain;  ///< empty for ONNX's own
  std::string op;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Attribute> attributes;
  std::string overload{};  ///< tells a model's functions of one name apart

  std::string full_op() const { return domain.empty() ? op : domain + "." + op; }
};

struct GraphDef {
  std::vector<Declaration> inputs;
  std::vector<Declaration> outputs;
  std::vector<StoredTensor> initializers;
  std::vector<NodeDef> nodes;
};

struct FunctionDef {
  GraphDef body;
  std::int64_t opset = 0;  ///< 0 if it names none
  std::set<std::string> attributes;
  std::map<std::string, Attribute> defaults;
};

struct Model {
  std::filesystem::path path;
  std::string producer;
  std::int64_t opset = 0;  ///< of ONNX's own domain
  /// By `full_op` and overload.
  std::map<std::pair<std::string, std::string>, FunctionDef> functions;
  GraphDef graph;
};

}  // namespace tl::onnx

/// With a plain name, since tl-host finds it in a module that it loads only for a model.
extern "C" TL_EXPORT void tl_read_onnx(const std::filesystem::path& path, tl::onnx::Model& model);
