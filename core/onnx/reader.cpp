// The one file that sees protobuf.

#include <google/protobuf/unknown_field_set.h>
#include <onnx/onnx_pb.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "../files/substitutes.hpp"
#include "model.hpp"

namespace tl::onnx {
namespace {

namespace proto = ::onnx;

template <class Element, class List>
std::string packed(const List& numbers) {
  const std::vector<Element> elements(numbers.begin(), numbers.end());
  const auto* first = reinterpret_cast<const char*>(elements.data());
  return {first, first + elements.size() * sizeof(Element)};
}

std::string take_bytes(proto::TensorProto& tensor) {
  using Type = proto::TensorProto;
  if (tensor.has_raw_data()) return std::move(*tensor.mutable_raw_data());
  switch (tensor.data_type()) {
    case Type::FLOAT:
    case Type::COMPLEX64:
      return packed<float>(tensor.float_data());
    case Type::DOUBLE:
    case Type::COMPLEX128:
      return packed<double>(tensor.double_data());
    case Type::INT64:
      return packed<std::int64_t>(tensor.int64_data());
    case Type::UINT64:
      return packed<std::uint64_t>(tensor.uint64_data());
    case Type::UINT32:
      return packed<std::uint32_t>(tensor.uint64_data());
    case Type::INT32:
      return packed<std::int32_t>(tensor.int32_data());
    case Type::BOOL:
    case Type::INT8:
    case Type::UINT8:
      return packed<std::uint8_t>(tensor.int32_data());
    default:  // the 16-bit types, as their bits
      return packed<std::uint16_t>(tensor.int32_data());
  }
}

StoredTensor take_tensor(proto::TensorProto& tensor) {
  StoredTensor stored{tensor.name(),
                      tensor.data_type(),
                      {tensor.dims().begin(), tensor.dims().end()},
                      take_bytes(tensor)};
  if (tensor.data_location() != proto::TensorProto::EXTERNAL) return stored;
  stored.external["location"];
  for (const auto& entry : tensor.external_data()) stored.external[entry.key()] = entry.value();
  return stored;
}

Declaration read_declaration(const proto::ValueInfoProto& value) {
  Declaration declaration{{value.name()}, value.type().tensor_type().elem_type()};
  if (value.type().has_sequence_type()) declaration.type = sequence;
  if (value.type().has_map_type()) declaration.type = map;
  if (value.type().has_optional_type()) declaration.type = optional;
  if (value.type().has_sparse_tensor_type()) declaration.type = sparse;
  if (!value.type().tensor_type().has_shape()) return declaration;
  std::vector<Extent>& shape = declaration.port.shape.emplace();
  for (const auto& extent : value.type().tensor_type().shape().dim()) {
    shape.push_back({extent.has_dim_value() ? extent.dim_value() : -1, extent.dim_param()});
  }
  return declaration;
}

std::string plain_domain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

GraphDef take_graph(proto::GraphProto& graph);

Attribute take_attribute(proto::AttributeProto& attribute) {
  using Kind = proto::AttributeProto;
  if (!attribute.ref_attr_name().empty()) return AttributeReference{attribute.ref_attr_name()};
  switch (attribute.type()) {
    case Kind::INT:
      return attribute.i();
    case Kind::FLOAT:
      return double{attribute.f()};
    case Kind::STRING:
      return attribute.s();
    case Kind::INTS:
      return Shape(attribute.ints().begin(), attribute.ints().end());
    case Kind::FLOATS:
      return std::vector<double>(attribute.floats().begin(), attribute.floats().end());
    case Kind::TENSOR:
      return take_tensor(*attribute.mutable_t());
    case Kind::GRAPH:
      return std::make_shared<GraphDef>(take_graph(*attribute.mutable_g()));
    default:
      return {};
  }
}

// These fields are newer than Debian 12's onnx library, so they are read by number.
constexpr int node_overload_field = 8;
constexpr int function_defaults_field = 11;
constexpr int function_overload_field = 13;

std::vector<std::string> read_field(const google::protobuf::Message& message, int number) {
  google::protobuf::UnknownFieldSet fields;
  fields.ParseFromString(message.SerializeAsString());
  std::vector<std::string> values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const auto& field = fields.field(i);
    if (field.number() == number && field.type() == field.TYPE_LENGTH_DELIMITED)
      values.emplace_back(field.length_delimited());
  }
  return values;
}

std::string read_overload(const google::protobuf::Message& message, int number) {
  const std::vector<std::string> values = read_field(message, number);
  return values.empty() ? "" : values.back();
}

NodeDef take_node(proto::NodeProto& node) {
  NodeDef def{node.name(),
              plain_domain(node.domain()),
              node.op_type(),
              {node.input().begin(), node.input().end()},
              {node.output().begin(), node.output().end()}};
  for (auto& attribute : *node.mutable_attribute()) {
    def.attributes[attribute.name()] = take_attribute(attribute);
  }
  node.clear_attribute();  // or reading the overload would copy them
  def.overload = read_overload(node, node_overload_field);
  return def;
}

std::int64_t standard_opset(const auto& imports) {
  std::int64_t version = 0;
  for (const auto& opset : imports) {
    if (plain_domain(opset.domain()).empty()) version = opset.version();
  }
  return version;
}

FunctionDef take_function(proto::FunctionProto& function) {
  FunctionDef def{.opset = standard_opset(function.opset_import()),
                  .attributes = {function.attribute().begin(), function.attribute().end()}};
  for (const std::string& name : function.input()) def.body.inputs.push_back({{name}});
  for (const std::string& name : function.output()) def.body.outputs.push_back({{name}});
  for (auto& node : *function.mutable_node()) def.body.nodes.push_back(take_node(node));
  function.clear_node();
  for (const std::string& bytes : read_field(function, function_defaults_field)) {
    proto::AttributeProto attribute;
    attribute.ParseFromString(bytes);
    def.attributes.insert(attribute.name());
    def.defaults[attribute.name()] = take_attribute(attribute);
  }
  return def;
}

GraphDef take_graph(proto::GraphProto& graph) {
  GraphDef def;
  for (const auto& input : graph.input()) def.inputs.push_back(read_declaration(input));
  for (const auto& output : graph.output()) def.outputs.push_back(read_declaration(output));
  for (auto& tensor : *graph.mutable_initializer()) def.initializers.push_back(take_tensor(tensor));
  for (const auto& tensor : graph.sparse_initializer()) {
    def.initializers.push_back({tensor.values().name(), sparse});
  }
  for (auto& node : *graph.mutable_node()) def.nodes.push_back(take_node(node));
  return def;
}

proto::ModelProto parse(const std::filesystem::path& path) {
  const auto refuse = [&](const auto&... reason) {
    fail(ErrorKind::file, "cannot read ", path.string(), ": ", reason...);
  };
  if (const std::string reason = files::why_not_the_file(path); !reason.empty()) refuse(reason);
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) refuse(error.message());
  if (size > std::numeric_limits<int>::max()) {
    refuse("it is over ONNX's limit of 2 GiB; save its weights as external data");
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse(std::strerror(errno));
  proto::ModelProto model;
  if (!model.ParseFromIstream(&file) || !model.has_graph())
    refuse("it is not an ONNX model, is cut short, or nests graphs over 31 deep");
  return model;
}

}  // namespace
}  // namespace tl::onnx

void tl_read_onnx(const std::filesystem::path& path, tl::onnx::Model& model) {
  using namespace tl::onnx;
  proto::ModelProto file = parse(path);
  model.path = path;
  model.producer = file.producer_name();
  if (!file.producer_version().empty()) model.producer += " " + file.producer_version();
  model.opset = standard_opset(file.opset_import());
  for (auto& function : *file.mutable_functions()) {
    FunctionDef def = take_function(function);
    const NodeDef call{.domain = plain_domain(function.domain()), .op = function.name()};
    model.functions[{call.full_op(), read_overload(function, function_overload_field)}] =
        std::move(def);
  }
  model.graph = take_graph(*file.mutable_graph());
}
