// From an op's definition back to the schema that its author wrote.

#include "abi_reading.hpp"
#include "op.hpp"

namespace tl::core {
namespace {

InputSchema input_schema(const tl_input_def& input) {
  const auto has = [&](std::uint32_t flag) { return (input.flags & flag) != 0; };
  return {.name = input.name,
          .dtypes = DTypes(input.dtypes & dtypes::all.bits),
          .optional = has(TL_INPUT_OPTIONAL),
          .default_value = Value::from_abi(input.default_value),
          .variadic = has(TL_INPUT_VARIADIC),
          .gradient = has(TL_INPUT_NO_GRADIENT)      ? InputGradient::missing
                      : has(TL_INPUT_STOPS_GRADIENT) ? InputGradient::stopped
                                                     : InputGradient::flows,
          .read_by_backward = !has(TL_INPUT_GRADIENT_IGNORES_DATA),
          .range = {input.sample_low, input.sample_high}};
}

Sample read_sample(const tl_sample_def* source, const char* what) {
  const tl_sample_def def = read_struct(source, what);
  const auto shape = [](const tl_value& value, const char*) {
    return Value::from_abi(value).as<Shape>();
  };
  const auto attribute = [](const tl_named_value& named, const char* of) {
    return NamedValue{read_text(named.name, of), Value::from_abi(named.value)};
  };
  return {read_list(def.shapes, def.input_count, "a sample's shape", shape),
          read_list(def.attributes, def.attribute_count, "a sample's attribute", attribute)};
}

}  // namespace

OpSchema schema_of(const Op& op) {
  const auto has = [&](std::uint32_t flag) { return (op.def.flags & flag) != 0; };
  OpSchema schema{
      .name = op.description.name,
      .summary = op.description.summary,
      .form = static_cast<Form>(op.def.form),
      .outputs = op.def.output_count,
      .dtypes = op.dtypes,
      .devices = {},
      .takes_strides = !op.kernels.empty() && (op.kernels[0].flags & TL_KERNEL_TAKES_STRIDES) != 0,
      .pure = !has(TL_OP_IMPURE),
      .backward_reads_outputs = has(TL_OP_GRADIENT_READS_OUTPUTS),
      .portable_backward = op.def.gradient != nullptr,
      .surrogate_gradient = has(TL_OP_SURROGATE_GRADIENT),
      .samples = read_list(op.def.samples, op.def.sample_count, "a sample", read_sample),
      .rounds_numbers = has(TL_OP_ROUNDS_NUMBERS)};
  for (const KernelDescription& kernel : op.description.kernels)
    schema.devices.push_back(kernel.device);
  for (const tl_input_def& input : op.inputs) schema.inputs.push_back(input_schema(input));
  for (std::size_t i = 0; const tl_attribute_def& def : op.attributes) {
    AttributeSchema& attribute = schema.attributes.emplace_back(def.name, op.defaults[i++]);
    attribute.type = static_cast<ValueType>(def.type);
    attribute.is_required = (def.flags & TL_ATTRIBUTE_REQUIRED) != 0;
  }
  return schema;
}

}  // namespace tl::core
