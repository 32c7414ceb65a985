#include "job.hpp"

#include <algorithm>
#include <set>

#include "language/lexer.hpp"
#include "language/literal.hpp"
#include "language/numbers.hpp"
#include "tl/diagnostics.hpp"
#include "tl/suggest.hpp"
#include "tl/tape.hpp"

namespace tl::host {
namespace {

/// Arguments of the form NAME=VALUE, and bare files.
struct Arguments {
  std::map<std::string, std::string> named;
  std::vector<std::string> files;
};

Arguments sort_arguments(const std::vector<std::string>& values) {
  Arguments arguments;
  for (const std::string& value : values) {
    const std::size_t equals = value.find('=');
    const std::string name = value.substr(0, equals);
    std::error_code not_a_path;
    if (equals != std::string::npos && !name.empty() && name.find('/') == std::string::npos &&
        !std::filesystem::exists(path_from_utf8(value), not_a_path)) {
      if (!arguments.named.emplace(name, value.substr(equals + 1)).second) {
        fail(ErrorKind::argument, "'", name, "' is given twice");
      }
    } else if (is_tensor_file(value)) {
      arguments.files.push_back(value);
    } else {
      fail(ErrorKind::argument, "'", value,
           "' is neither NAME=VALUE nor a .npy, .npz or .safetensors file");
    }
  }
  return arguments;
}

Tensor inline_value(const Registry& registry, const std::string& name, const std::string& text,
                    DType dtype) try {
  return parse_inline_value(registry, text, dtype);
} catch (const Error& error) {
  const bool looks_like_file = is_name(std::filesystem::path(text).filename().string());
  if (looks_like_file && !named_number(text)) {
    fail(ErrorKind::argument, name, ": '", text,
         "' is neither a number, a list, nor a .npy, .npz or .safetensors file");
  }
  fail(error.kind(), name, ": ", error.what());
}

/// The widest float dtype of the inputs, counting a complex number's parts. Those that the program
/// uses have the first say.
DType float_dtype_of(const Bindings& inputs, const Program& program) {
  DTypes used;
  DTypes given;
  for (const auto& [name, tensor] : inputs) {
    DTypes& set = program.inputs.contains(name) ? used : given;
    set = set | tensor.dtype();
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

Job::Job(const Registry& registry, const RunOptions& options)
    : registry_(registry), options_(options), device_(registry.device(options.device)) {
  if (options.program.ends_with(".onnx")) {
    fail(ErrorKind::argument, "this version runs expressions, and cannot read ONNX models");
  }
  program_ = parse_program(options.program);
  if (options.output) check_can_save(path_from_utf8(*options.output), 1 + options.gradients.size());
  bind_values();
  check_names(program_, registry, inputs_);
  check_gradients();
  for (auto& [name, tensor] : inputs_) {
    if (is_used(name)) tensor = tensor.to(device_);
  }
}

bool Job::is_used(const std::string& input) const {
  const auto& asked = options_.gradients;
  return program_.inputs.contains(input) || std::count(asked.begin(), asked.end(), input) != 0;
}

void Job::bind_values() {
  const Arguments arguments = sort_arguments(options_.values);
  const auto is_needed = [&](const std::string& name) {
    return !arguments.named.contains(name) && is_used(name);
  };
  for (const std::string& file : arguments.files) {
    const FileContents contents = load_supported(registry_, path_from_utf8(file));
    for (const auto& [name, reason] : contents.unsupported) {
      if (is_needed(name))
        fail(ErrorKind::dtype, "cannot read ", file, ": array '", name, "': ", reason);
    }
    for (const auto& [name, tensor] : contents.arrays) {
      if (arguments.named.contains(name)) continue;
      if (!inputs_.emplace(name, tensor).second && is_needed(name)) {
        fail(ErrorKind::argument, "two of the files have an array named '", name, "'");
      }
    }
  }
  for (const auto& [name, value] : arguments.named) {
    if (is_tensor_file(value)) inputs_[name] = load(registry_, path_from_utf8(value));
  }
  const DType of_files = float_dtype_of(inputs_, program_);
  for (const auto& [name, value] : arguments.named) {
    if (!is_tensor_file(value)) inputs_[name] = inline_value(registry_, name, value, of_files);
  }
  default_dtype_ = float_dtype_of(inputs_, program_);
}

void Job::check_gradients() const {
  std::set<std::string> seen;
  for (const std::string& name : options_.gradients) {
    if (!seen.insert(name).second) fail(ErrorKind::argument, "--grad names '", name, "' twice");
    if (program_.defined.contains(name) || inputs_.contains(name)) continue;
    std::vector<std::string> known(program_.defined.begin(), program_.defined.end());
    for (const auto& [other, tensor] : inputs_) known.push_back(other);
    fail(ErrorKind::argument, "--grad: there is no input or step named '", name, "'",
         did_you_mean(name, known));
  }
}

Tensor Job::cotangent_for(const Tensor& output) {
  if (!options_.cotangent || cotangent_.defined()) return cotangent_;
  const std::string& text = *options_.cotangent;
  if (is_tensor_file(text)) return cotangent_ = load(registry_, path_from_utf8(text)).to(device_);
  cotangent_ = inline_value(registry_, "--cotangent", text, output.dtype()).to(device_);
  if (cotangent_.ndim() == 0) cotangent_ = cotangent_.view(output.shape(), Shape(output.ndim(), 0));
  return cotangent_;
}

std::vector<NamedTensor> Job::run() {
  std::optional<FiniteCheck> finite_check;
  if (options_.check_finite) finite_check.emplace();
  Bindings steps;
  const auto forward = [&] {
    return evaluate(program_, registry_, inputs_, {default_dtype_, device_}, steps);
  };
  if (options_.gradients.empty()) return {{"out", forward()}};

  for (const std::string& name : options_.gradients) {
    if (program_.defined.contains(name)) steps[name];
  }
  // As a step of its own, so that the tape knows even an output that no op made.
  const auto [output, tape] = with_tape([&] { return identity(forward()); });
  Tensors sources;
  for (const std::string& name : options_.gradients) {
    const DType dtype =
        sources.emplace_back((steps.contains(name) ? steps : inputs_).at(name)).dtype();
    if (!dtypes::inexact.contains(dtype)) {
      fail(ErrorKind::gradient, "--grad: '", name, "' is ", dtype,
           "; only float and complex values have gradients");
    }
  }
  const Tensors gradients = tape.gradient(output, sources, cotangent_for(output));

  std::vector<NamedTensor> results{{"out", output}};
  for (std::size_t i = 0; const std::string& name : options_.gradients) {
    results.push_back({"grad_" + name, gradients[i++]});
  }
  return results;
}

}  // namespace tl::host
