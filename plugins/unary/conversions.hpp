#pragma once

#include <string>
#include <tl/custom_op.hpp>

namespace unary {

struct Detach : tl::CompositeOp {
  std::string name() const override { return "detach"; }

  void declare(tl::OpSchema& schema) const override {
    schema.summary = "x as a constant: no gradient passes";
    schema.form = tl::Form::view;
    schema.inputs[0].gradient = tl::InputGradient::stopped;
  }

  tl::Tensors compose(const tl::Tensors& inputs, tl::OpContext& /*context*/) const override {
    return inputs;
  }
};

struct Cast : tl::CustomOp {
  std::string name() const override { return "cast"; }

  void declare(tl::OpSchema& schema) const override {
    schema.summary = "x in another dtype, rounded once; float to integer truncates and saturates";
    schema.dtypes = tl::dtypes::all;
    schema.inputs[0].read_by_backward = false;
    schema.attributes = {tl::AttributeSchema::required("to", tl::ValueType::string)};
    for (const char* to : {"int32", "float64", "complex128"})
      schema.samples.push_back({.shapes = {{3, 4}}, .attributes = {{"to", to}}});
    schema.devices = {"any"};
    schema.builtin = tl::Builtin::cast;
    schema.takes_strides = true;
    schema.portable_backward = true;
  }

  std::vector<tl::OutputType> infer_outputs(const tl::Tensors& inputs,
                                            const tl::OpContext& context) const override {
    return {{inputs[0].shape(), target(context)}};
  }

  void forward(const tl::Tensors& inputs, tl::Outputs& outputs,
               tl::OpContext& /*context*/) const override {
    outputs[0].copy_from(inputs[0]);
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& inputs,
                       const tl::OpContext& /*context*/) const override {
    return {tl::copy_as(upstream[0], inputs[0].dtype())};
  }

  static tl::DType target(const tl::OpContext& context) {
    return tl::parse_dtype(context.attribute<std::string>("to"));
  }
};

struct Convert : Cast {
  std::string name() const override { return "convert"; }

  void declare(tl::OpSchema& schema) const override {
    Cast::declare(schema);
    schema.summary = "a cast that NumPy calls safe";
  }

  void validate_inputs(const tl::Tensors& inputs, const tl::OpContext& context) const override {
    if (!is_safe(inputs[0].dtype(), target(context))) {
      tl::fail(tl::ErrorKind::dtype, inputs[0].dtype(), " to ", target(context),
               " can lose information; use cast to allow that");
    }
  }

  static bool is_safe(tl::DType from, tl::DType to) {
    namespace sets = tl::dtypes;
    if (from == to || from == tl::DType::boolean) return true;
    if (sets::complexes.contains(to) && !sets::complexes.contains(from)) {
      return is_safe(from, to == tl::DType::complex64 ? tl::DType::float32 : tl::DType::float64);
    }
    const bool wider = tl::size_of(to) > tl::size_of(from);
    if (sets::complexes.contains(from)) return wider && sets::complexes.contains(to);
    // NumPy counts even the 64-bit integers as safe in float64.
    if (sets::floats.contains(to)) return wider || to == tl::DType::float64;
    if (sets::signed_integers.contains(to)) return wider && sets::integers.contains(from);
    return wider && sets::unsigned_integers.contains(from);
  }
};

}  // namespace unary
