#include "trial.hpp"

#include "cases.hpp"
#include "tl/tape.hpp"

namespace tl::host::checks {
namespace {

Arrays copy_outputs(const Tensors& outputs) {
  Arrays arrays;
  for (const Tensor& output : outputs) {
    arrays.push_back(
        Array::of(outputs.size() == 1 ? "out" : "out" + std::to_string(arrays.size()), output));
  }
  return arrays;
}

std::string change_in(const Tensor& tensor, const Array& original) {
  return first_difference({Array::of(original.name, tensor)}, {original}, Match::exact);
}

}  // namespace

Arrays Trial::forward(const Registry& registry, const Arrays& inputs) const {
  Tensors given;
  for (const Array& input : inputs) given.push_back(input.in(registry));
  return copy_outputs(registry.call_all(op, given, attributes));
}

Results Trial::run(const Registry& registry, const Arrays& inputs, const Layout& layout) const {
  const auto place = [&](const Array& array) {
    return (layout.is_scattered ? array.scattered_in(registry) : array.in(registry))
        .to(layout.device);
  };
  Tensors given;
  Tensors sources;
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    given.push_back(place(inputs[i]));
    if (!has_derivative || !dtypes::inexact.contains(inputs[i].dtype) ||
        input_of(schema, i).gradient != InputGradient::flows)
      continue;
    sources.push_back(given.back());
    positions.push_back(i);
  }

  Tape tape;
  Tensors outputs;
  {
    const Tape::Recording recording(tape);
    for (const Tensor& output : registry.call_all(op, given, attributes))
      outputs.push_back(identity(output));
  }
  Results results{copy_outputs(outputs)};
  if (layout.between_passes) layout.between_passes();
  const auto note_change = [&](const Tensor& tensor, const Array& original) {
    if (results.change.empty()) results.change = change_in(tensor, original);
  };
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    if (sources.empty() || !dtypes::inexact.contains(outputs[output].dtype())) continue;
    const Array weights = draw_upstream(results.arrays[output]);
    const Tensor upstream = place(weights);
    try {
      for (std::size_t i = 0;
           const Tensor& gradient : tape.gradient(outputs[output], sources, upstream)) {
        results.gradients.push_back({output, positions[i]});
        results.arrays.push_back(
            Array::of("the gradient for " + inputs[positions[i++]].name, gradient));
      }
    } catch (const Error& error) {
      throw BackwardError(error);
    }
    note_change(upstream, weights);
    note_change(outputs[output], results.arrays[output]);
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) note_change(given[i], inputs[i]);
  return results;
}

}  // namespace tl::host::checks
