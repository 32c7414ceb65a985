// The one file that sees protobuf.

#include <onnx/onnx_pb.h>

#include <cerrno>
#include <cstring>
#include <fstream>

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

GraphDef take_graph(proto::GraphProto& graph) {
  GraphDef def;
  for (const auto& input : graph.input()) def.inputs.push_back(read_declaration(input));
  for (const auto& output : graph.output()) def.outputs.push_back(read_declaration(output));
  for (auto& tensor : *graph.mutable_initializer()) def.initializers.push_back(take_tensor(tensor));
  for (const auto& tensor : graph.sparse_initializer()) {
    def.initializers.push_back({tensor.values().name(), sparse});
  }
  for (auto& node : *graph.mutable_node()) {
    NodeDef& added = def.nodes.emplace_back(NodeDef{node.name(),
                                                    plain_domain(node.domain()),
                                                    node.op_type(),
                                                    {node.input().begin(), node.input().end()},
                                                    {node.output().begin(), node.output().end()}});
    for (auto& attribute : *node.mutable_attribute()) {
      added.attributes[attribute.name()] = take_attribute(attribute);
    }
  }
  return def;
}

proto::ModelProto parse(const std::filesystem::path& path) {
  const auto refuse = [&](const auto&... reason) {
    fail(ErrorKind::file, "cannot read ", path.string(), ": ", reason...);
  };
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) refuse(error.message());
  if (size > std::numeric_limits<int>::max()) {
    refuse("it is over ONNX's limit of 2 GiB; save its weights as external data");
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse(std::strerror(errno));
  proto::ModelProto model;
  if (model.ParseFromIstream(&file) && model.has_graph()) return model;

  std::string start(23, '\0');
  std::ifstream(path).read(start.data(), std::ssize(start));
  refuse(start == "version https://git-lfs"
             ? "it is a Git LFS pointer; fetch the model itself"
             : "it is not an ONNX model, is cut short, or nests graphs over 31 deep");
  return {};
}

}  // namespace
}  // namespace tl::onnx

void tl_read_onnx(const std::filesystem::path& path, tl::onnx::Model& model) {
  using namespace tl::onnx;
  proto::ModelProto file = parse(path);
  model.path = path;
  model.producer = file.producer_name();
  if (!file.producer_version().empty()) model.producer += " " + file.producer_version();
  for (const auto& opset : file.opset_import()) {
    if (plain_domain(opset.domain()).empty()) model.opset = opset.version();
  }
  for (const auto& function : file.functions()) {
    model.functions.insert(
        NodeDef{.domain = plain_domain(function.domain()), .op = function.name()}.full_op());
  }
  model.graph = take_graph(*file.mutable_graph());
}
