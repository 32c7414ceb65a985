#include "values.hpp"

#include "language/lexer.hpp"
#include "language/literal.hpp"
#include "language/numbers.hpp"

namespace tl::host {
namespace {

/// Arguments of the form NAME=VALUE, and bare files.
struct Arguments {
  std::map<std::string, std::string> named;
  std::vector<std::string> files;
};

Arguments sort_arguments(const std::vector<std::string>& values, const Parameters& parameters) {
  Arguments arguments;
  for (const std::string& value : values) {
    const std::size_t equals = value.find('=');
    const std::string name = value.substr(0, equals);
    std::error_code not_a_path;
    const bool may_be_name = parameters.contains(name) || name.find('/') == std::string::npos;
    if (equals != std::string::npos && !name.empty() && may_be_name &&
        !std::filesystem::exists(path_from_utf8(value), not_a_path)) {
      if (!arguments.named.emplace(name, value.substr(equals + 1)).second) {
        fail(ErrorKind::argument, "'", name, "' is given twice");
      }
    } else if (names_arrays(value)) {
      arguments.files.push_back(value);
    } else {
      fail(ErrorKind::argument, "'", value,
           "' is neither NAME=VALUE nor a .npy, .npz or .safetensors file");
    }
  }
  return arguments;
}

/// The widest float dtype of the inputs, counting a complex number's parts. Those that the program
/// uses have the first say.
DType float_dtype_of(const std::map<std::string, DType>& inputs, const Parameters& parameters) {
  DTypes used;
  DTypes given;
  for (const auto& [name, dtype] : inputs) {
    DTypes& set = parameters.contains(name) ? used : given;
    set = set | dtype;
  }
  for (const DTypes set : {used, given}) {
    for (const DType dtype : {DType::float64, DType::float32, DType::bfloat16, DType::float16}) {
      if (set.contains(dtype)) return dtype;
    }
    if (set.contains(DType::complex128)) return DType::float64;
    if (set.contains(DType::complex64)) return DType::float32;
  }
  return DType::float32;
}

}  // namespace

bool names_arrays(const std::string& argument) {
  std::error_code not_a_path;
  return is_tensor_file(argument) || std::filesystem::is_fifo(path_from_utf8(argument), not_a_path);
}

Tensor inline_value(const Registry& registry, const std::string& what, const std::string& text,
                    DType dtype) try {
  return parse_inline_value(registry, text, dtype);
} catch (const Error& error) {
  const bool looks_like_file = is_name(std::filesystem::path(text).filename().string());
  if (looks_like_file && !named_number(text)) {
    fail(ErrorKind::argument, what, ": '", text,
         "' is neither a number, a list, nor a .npy, .npz or .safetensors file");
  }
  fail(error.kind(), what, ": ", error.what());
}

GivenValues read_values(const Registry& registry, const std::vector<std::string>& arguments,
                        const Parameters& parameters) {
  const Arguments sorted = sort_arguments(arguments, parameters);
  GivenValues given;
  const auto bind = [&](const std::string& name, const Tensor& tensor) {
    given.dtypes[name] = tensor.dtype();
    return given.tensors.emplace(name, tensor).second;
  };
  const auto is_needed = [&](const std::string& name) {
    return !sorted.named.contains(name) && parameters.contains(name);
  };
  for (const std::string& file : sorted.files) {
    for (const StoredArray& array : load_some(registry, path_from_utf8(file), is_needed)) {
      if (array.dtype && !sorted.named.contains(array.name))
        given.dtypes.emplace(array.name, *array.dtype);
      if (array.tensor.defined() && !bind(array.name, array.tensor))
        fail(ErrorKind::argument, "two of the files have an array named '", array.name, "'");
    }
  }
  for (const auto& [name, value] : sorted.named) {
    if (names_arrays(value)) bind(name, load(registry, path_from_utf8(value)));
  }
  const DType of_files = float_dtype_of(given.dtypes, parameters);
  for (const auto& [name, value] : sorted.named) {
    if (names_arrays(value)) continue;
    const auto declared = parameters.contains(name) ? parameters.at(name) : std::nullopt;
    bind(name, inline_value(registry, name, value, declared.value_or(of_files)));
  }
  given.float_dtype = float_dtype_of(given.dtypes, parameters);
  return given;
}

}  // namespace tl::host
