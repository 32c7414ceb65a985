// One op: calling it, and for a host with an autograd of its own, its shapes and gradients.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <tl/shapes_only.hpp>
#include <tl/tape.hpp>

#include "arrays.hpp"

namespace tlops {
namespace {

using MaybeTensors = std::vector<std::optional<tl::Tensor>>;

struct Op {
  tl::Registry* registry;
  std::string name;
};

tl::Attributes import_attributes(tl::Registry& registry, const nb::dict& named) {
  tl::Attributes attributes;
  for (const auto [name, value] : named) {
    auto text = nb::cast<std::string>(name);
    // As in `lambda_`, for a name that is a word of Python's.
    if (text.ends_with('_') && nb::module_::import_("keyword")
                                   .attr("iskeyword")(text.substr(0, text.size() - 1))
                                   .is(Py_True)) {
      text.pop_back();
    }
    attributes.push_back({std::move(text), import_value(registry, value)});
  }
  return attributes;
}

bool gives_a_dtype(const tl::Value& input) {
  return input.type() == tl::ValueType::tensor &&
         static_cast<tl::DType>(input.abi().as.tensor->dtype) != tl::DType::boolean;
}

/// NumPy's scalars were taken as plain numbers. With no array to give them a dtype, they keep
/// theirs.
void keep_scalars_dtypes(const tl::Registry& registry, const std::string& op,
                         const nb::tuple& inputs, const nb::dict& named,
                         std::vector<tl::Value>& operands, tl::Attributes& attributes) {
  if (std::ranges::any_of(operands, gives_a_dtype) ||
      std::ranges::any_of(attributes, gives_a_dtype, &tl::NamedValue::value)) {
    return;
  }
  const auto keep = [&](tl::Value& operand, nb::handle given) {
    if (tl::Tensor scalar = import_scalar(registry, given); scalar.defined()) operand = scalar;
  };
  for (std::size_t i = 0; i < operands.size(); ++i) keep(operands[i], inputs[i]);
  const tl::OpDescription description = registry.get(op);
  for (auto attribute = attributes.begin(); const auto [name, given] : named) {
    if (std::ranges::count(description.inputs, attribute->name, &tl::InputDescription::name) != 0) {
      keep(attribute->value, given);
    }
    ++attribute;
  }
}

/// A call on a tape of its own.
class Recorded {
 public:
  /// Unless it `computes`, the forward pass runs only if the backward one needs it to.
  Recorded(const Op& op, const MaybeTensors& inputs, const tl::Attributes& attributes,
           bool computes)
      : registry_(op.registry) {
    for (const auto& input : inputs) inputs_.push_back(input.value_or(tl::Tensor()));
    const tl::OpSchema schema = registry_->schema(op.name);
    std::optional<tl::ShapesOnly> skipping;
    if (!computes && schema.form == tl::Form::elementwise && !schema.backward_reads_outputs) {
      skipping.emplace();
    }
    const tl::Tape::Recording recording(tape_);
    outputs_ = registry_->call_all(op.name, inputs_, attributes);
  }

  tl::Tensors outputs() const {
    tl::Tensors copies;
    std::ranges::transform(outputs_, std::back_inserter(copies), made_exclusive);
    return copies;
  }

  /// For the inputs at `positions`. An output with no upstream gradient adds nothing.
  tl::Tensors gradients(const MaybeTensors& upstream,
                        const std::vector<std::size_t>& positions) const {
    tl::Tensors sources;
    for (const std::size_t position : positions) sources.push_back(inputs_.at(position));
    tl::Tensors totals;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const auto& given = upstream.at(i);
      if (!given || !tl::dtypes::inexact.contains(outputs_[i].dtype())) continue;
      tl::Tensors terms = tape_.gradient(outputs_[i], sources, *given);
      for (std::size_t k = 0; k < totals.size(); ++k) {
        terms[k] = registry_->call("binary.add", {totals[k], terms[k]});
      }
      totals = std::move(terms);
    }
    if (totals.empty()) std::ranges::transform(sources, std::back_inserter(totals), tl::zeros_like);
    for (tl::Tensor& total : totals) total = made_exclusive(std::move(total));
    return totals;
  }

 private:
  const tl::Registry* registry_;
  tl::Tensors inputs_;
  tl::Tensors outputs_;
  tl::Tape tape_;
};

tl::Tensors run(const Op& op, const MaybeTensors& inputs, const nb::dict& named) {
  const tl::Attributes attributes = import_attributes(*op.registry, named);
  return without_gil([&] {
    tl::Tensors given;
    for (const auto& input : inputs) given.push_back(input.value_or(tl::Tensor()));
    tl::Tensors outputs = op.registry->call_all(op.name, given, attributes);
    for (tl::Tensor& output : outputs) output = made_exclusive(std::move(output));
    return outputs;
  });
}

/// A shape, and a dtype's name.
using Outline = std::pair<tl::Shape, std::string>;

std::vector<Outline> infer(const Op& op, const std::vector<std::optional<Outline>>& inputs,
                           const nb::dict& named, const std::string& device_name) {
  const tl::Attributes attributes = import_attributes(*op.registry, named);
  const tl::Device device = op.registry->device(device_name);
  op.registry->schema(op.name);  // a plugin may compute as it loads
  const tl::ShapesOnly skipping;
  tl::Tensors given;
  for (const auto& input : inputs) {
    given.push_back(
        input ? op.registry->uninitialized(input->first, tl::parse_dtype(input->second), device)
              : tl::Tensor());
  }
  std::vector<Outline> outlines;
  for (const tl::Tensor& output : op.registry->call_all(op.name, given, attributes)) {
    outlines.emplace_back(output.shape(), to_string(output.dtype()));
  }
  return outlines;
}

}  // namespace

nb::object call_op(tl::Registry& registry, const std::string& op, const nb::tuple& inputs,
                   const nb::dict& named) {
  static const nb::handle tensor_type = nb::type<tl::Tensor>();
  bool gives_tensors = false;
  std::vector<tl::Value> operands;
  operands.reserve(inputs.size());
  for (const nb::handle input : inputs) {
    gives_tensors = gives_tensors || input.type().is(tensor_type);
    operands.push_back(import_value(registry, input));
  }
  tl::Attributes attributes;
  if (named.size() != 0) {  // even an empty loop over a dict takes time
    for (const auto [name, value] : named)
      gives_tensors = gives_tensors || value.type().is(tensor_type);
    attributes = import_attributes(registry, named);
  }
  keep_scalars_dtypes(registry, op, inputs, named, operands, attributes);

  tl::Tensors outputs = without_gil([&] { return registry.call_all(op, operands, attributes); });
  const auto to_python = [&](tl::Tensor& output) {
    return gives_tensors ? nb::cast(std::move(output)) : export_tensor(std::move(output));
  };
  if (outputs.size() == 1) return to_python(outputs[0]);
  nb::list several;
  for (tl::Tensor& output : outputs) several.append(to_python(output));
  return nb::tuple(several);
}

void bind_op(nb::module_& module) {
  nb::class_<Recorded>(module, "Recorded", nb::is_weak_referenceable())
      .def("outputs", &Recorded::outputs, nb::call_guard<ReleasedGil>())
      .def("gradients", &Recorded::gradients, nb::call_guard<ReleasedGil>());

  nb::class_<Op>(module, "Op", nb::dynamic_attr())
      .def("__init__",
           [](Op* op, tl::Registry& registry, const std::string& name) {
             new (op) Op{&registry, registry.get(name).full_name()};
           })
      .def("__call__",
           [](const Op& op, const nb::args& inputs, const nb::kwargs& named) {
             return call_op(*op.registry, op.name, inputs, named);
           })
      .def("__repr__",
           [](const Op& op) { return "<op " + op.registry->get(op.name).signature() + ">"; })
      .def("signature", [](const Op& op) { return op.registry->get(op.name).signature(); })
      .def_ro("full_name", &Op::name)
      .def("description", [](const Op& op) { return to_json(op.registry->get(op.name)); })
      .def("is_pure", [](const Op& op) { return op.registry->schema(op.name).pure; })
      .def("run", run)
      .def("infer", infer)
      .def("record",
           [](const Op& op, const MaybeTensors& inputs, const nb::dict& named, bool computes) {
             const tl::Attributes attributes = import_attributes(*op.registry, named);
             return without_gil([&] { return Recorded(op, inputs, attributes, computes); });
           });
}

}  // namespace tlops
