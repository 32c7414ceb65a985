#include "tensors.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>

#include "../files/substitutes.hpp"

namespace tl::onnx {
namespace {

namespace fs = std::filesystem;

/// From `sparse` on.
constexpr std::array type_names = std::to_array<std::string_view>(
    {"sparse tensor",  "optional",   "map",       "sequence",     "undeclared",     "float32",
     "uint8",          "int8",       "uint16",    "int16",        "int32",          "int64",
     "string",         "bool",       "float16",   "float64",      "uint32",         "uint64",
     "complex64",      "complex128", "bfloat16",  "float8e4m3fn", "float8e4m3fnuz", "float8e5m2",
     "float8e5m2fnuz", "uint4",      "int4",      "float4e2m1",   "float8e8m0",     "uint2",
     "int2",           "float6e2m3", "float6e3m2"});

bool is_within(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// A model that is a link, as in Hugging Face's cache, may have its data beside what it leads to.
fs::path data_file(const std::string& location, const fs::path& model) {
  const fs::path relative = path_from_utf8(location).lexically_normal();
  const fs::path folder = fs::canonical(fs::absolute(model).parent_path());
  const auto refuse = [&](const auto&... reason) {
    fail(ErrorKind::file, "its external data, '", location, "', ", reason...);
  };
  if (relative.empty() || relative.has_root_path() || *relative.begin() == "..")
    refuse("must be inside the model's folder");
  if (location.find('\0') != std::string::npos)
    fail(ErrorKind::file, "its external data's name has a zero byte");
  std::error_code error;
  fs::path file = fs::canonical(folder / relative, error);
  if (error) refuse("cannot be read: ", error.message());
  if (!is_within(file, folder) && !is_within(file, fs::canonical(model).parent_path()))
    refuse("is a link that leaves the model's folder");
  if (!fs::is_regular_file(file)) refuse("is not a file");
  if (const std::string reason = files::why_not_the_file(file); !reason.empty())
    refuse("cannot be read: ", reason);
  return file;
}

std::uint64_t external_number(const StoredTensor& stored, const char* key, std::uint64_t number) {
  const auto entry = stored.external.find(key);
  if (entry == stored.external.end()) return number;
  const std::string& text = entry->second;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail(ErrorKind::file, "its external data has the ", key, " '", text, "'");
  }
  return number;
}

}  // namespace

std::string type_name(ElementType type) {
  if (type < sparse || type >= std::ssize(type_names) + sparse)
    return "type " + std::to_string(type);
  return std::string(type_names[type - sparse]);
}

DType to_dtype(ElementType type) {
  const std::string name = type_name(type);
  const auto* found =
      std::ranges::find_if(every_dtype, [&](DType d) { return to_string(d) == name; });
  if (found == every_dtype.end()) fail(ErrorKind::dtype, name, " values are not supported");
  return *found;
}

void check_tensor(const StoredTensor& stored, const fs::path& model) {
  const DType dtype = to_dtype(stored.type);
  const auto needed = static_cast<std::uint64_t>(checked_bytes(stored.shape, dtype));
  std::uint64_t held = stored.bytes.size();
  if (!stored.external.empty()) {
    const std::uint64_t size = fs::file_size(data_file(stored.external.at("location"), model));
    held = std::min(external_number(stored, "length", needed),
                    size - std::min(size, external_number(stored, "offset", 0)));
  }
  if (held != needed) {
    fail(ErrorKind::file, dtype, " ", Dims(stored.shape), " takes ", needed, " bytes, but its ",
         stored.external.empty() ? "" : "external ", "data has ", held);
  }
}

Tensor load_tensor(const Registry& registry, const StoredTensor& stored, const fs::path& model) {
  check_tensor(stored, model);
  MutableTensor tensor = registry.uninitialized(stored.shape, to_dtype(stored.type));
  const std::span bytes(static_cast<char*>(tensor.mutable_bytes()),
                        tensor.numel() * size_of(tensor.dtype()));
  std::ranges::copy(stored.external.empty() ? std::string_view(stored.bytes) : "", bytes.begin());
  if (!stored.external.empty()) {
    const fs::path path = data_file(stored.external.at("location"), model);
    std::ifstream file(path, std::ios::binary);
    file.seekg(static_cast<std::streamoff>(external_number(stored, "offset", 0)));
    if (!file.read(bytes.data(), std::ssize(bytes)))
      fail(ErrorKind::file, "cannot read ", path.string());
  }
  if (tensor.dtype() == DType::boolean) {
    for (char& element : bytes) element = element != 0 ? 1 : 0;
  }
  return tensor;
}

}  // namespace tl::onnx
