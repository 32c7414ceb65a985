#include "job.hpp"

#include <algorithm>

#include "language/compile.hpp"
#include "language/numbers.hpp"
#include "tl/diagnostics.hpp"
#include "tl/suggest.hpp"
#include "values.hpp"

namespace tl::host {

Job::Job(const Registry& registry, const RunOptions& options, std::optional<onnx::Model> model)
    : graph(registry),
      graph_options{.fuse = !options.no_fuse,
                    .keep = {options.gradients.begin(), options.gradients.end()}},
      registry_(registry),
      options_(options),
      device_(registry.device(options.device)) {
  if (!model && is_model_file(options.program)) model = read_model(options.program);
  model ? load_model(std::move(*model)) : load_expression();
  check_gradients();
  for (auto& [name, tensor] : inputs) tensor = tensor.to(device_);
}

void Job::load_expression() {
  const Program program = parse_program(options_.program);
  if (options_.output)
    check_can_save(path_from_utf8(*options_.output), 1 + options_.gradients.size());
  Parameters parameters;
  for (const std::string& name : program.inputs) parameters[name];
  for (const std::string& name : options_.gradients) parameters[name];
  const GivenValues given = read_values(registry_, options_.values, parameters);

  std::set<std::string> names;
  for (const auto& [name, dtype] : given.dtypes) names.insert(name);
  for (const std::string& name : program.inputs) {
    if (options_.dot && !named_number(name)) names.insert(name);
  }
  graph = compile(program, registry_, names, {given.float_dtype, device_});
  for (const auto& [name, tensor] : given.tensors) {
    if (!parameters.contains(name) || program.defined.contains(name)) continue;
    if (!program.inputs.contains(name)) graph.add_input({name});  // its gradient is zeros
    inputs[name] = tensor;
  }
}

void Job::load_model(onnx::Model model) {
  graph = onnx::import_model(registry_, model, device_);
  if (options_.output) {
    check_can_save(path_from_utf8(*options_.output),
                   graph.outputs().size() + options_.gradients.size());
  }
  Parameters parameters;
  for (const Port& input : graph.inputs()) parameters[input.name] = input.dtype;
  for (const auto& [name, weight] : graph.weights()) parameters[name] = weight.dtype();
  const GivenValues given = read_values(registry_, options_.values, parameters);
  inputs = given.tensors;
  if (!inputs.empty() || given.dtypes.empty() || graph.inputs().empty()) return;
  const std::string& wanted = graph.inputs()[0].name;
  fail(ErrorKind::argument, "the files have no array for the input '", wanted, "', but one named '",
       given.dtypes.begin()->first, "'; write ", wanted, "=FILE");
}

void Job::check_gradients() const {
  std::set<std::string> seen;
  for (const std::string& name : options_.gradients) {
    if (!seen.insert(name).second) fail(ErrorKind::argument, "--grad names '", name, "' twice");
    if (graph.names().contains(name)) continue;
    fail(ErrorKind::argument, "--grad: there is no input or step named '", name, "'",
         did_you_mean(name, graph.names()));
  }
}

Tensor Job::cotangent_for(const Tensor& output) {
  if (!options_.cotangent || cotangent_.defined()) return cotangent_;
  const std::string& text = *options_.cotangent;
  if (names_arrays(text)) return cotangent_ = load(registry_, path_from_utf8(text)).to(device_);
  cotangent_ = inline_value(registry_, "--cotangent", text, output.dtype()).to(device_);
  if (cotangent_.ndim() == 0) cotangent_ = cotangent_.view(output.shape(), Shape(output.ndim(), 0));
  return cotangent_;
}

Tensors Job::gradients(const GraphResults& results, const Tape& tape) {
  Tensors sources;
  for (const std::string& name : options_.gradients) {
    const DType dtype = sources.emplace_back(results.kept.at(name)).dtype();
    if (!dtypes::inexact.contains(dtype)) {
      fail(ErrorKind::gradient, "--grad: '", name, "' is ", dtype,
           "; only float and complex values have gradients");
    }
  }
  Tensors outputs;
  for (const auto& [name, output] : results.outputs) {
    if (dtypes::inexact.contains(output.dtype())) outputs.push_back(output);
  }
  if (options_.differentiated || outputs.empty()) {
    outputs = {results[options_.differentiated.value_or(results.outputs[0].name)]};
  }
  if (outputs.size() == 1) return tape.gradient(outputs[0], sources, cotangent_for(outputs[0]));

  if (options_.cotangent) {
    fail(ErrorKind::argument, "--cotangent is for one output; choose it with --of NAME");
  }
  const auto give_ones = [](const Tensor& /*upstream*/, Tensors parts) {
    std::ranges::transform(parts, parts.begin(), ones_like);
    return parts;
  };
  return tape.gradient(record("outputs", outputs, registry_.zeros({}), give_ones), sources);
}

std::vector<NamedTensor> Job::run() {
  std::optional<FiniteCheck> finite_check;
  if (options_.check_finite) finite_check.emplace();
  if (options_.gradients.empty()) return graph.run(inputs, graph_options).outputs;

  Tape tape;
  const Tape::Recording recording(tape);
  Tensors found;
  const auto differentiate = [&](const GraphResults& results) { found = gradients(results, tape); };
  std::vector<NamedTensor> outputs = graph.run(inputs, graph_options, differentiate).outputs;
  for (std::size_t i = 0; i < found.size(); ++i) {
    outputs.push_back({"grad_" + options_.gradients[i], found[i]});
  }
  return outputs;
}

}  // namespace tl::host
