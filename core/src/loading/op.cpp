#include "loading/op.hpp"

#include <bit>
#include <set>

#include "base/abi_reading.hpp"
#include "tl/diagnostics.hpp"
#include "tl/print.hpp"

namespace tl::core {
namespace {

constexpr std::int32_t max_outputs = 1024;

void require(bool condition, const char* rule) {
  if (!condition) fail(ErrorKind::plugin, rule);
}

DTypes known(tl_dtype_set set) { return DTypes(set & dtypes::all.bits); }

std::string default_text(const Value& value) { return value.has_value() ? to_string(value) : ""; }

InputSchema read_input(const tl_input_def* source, const char* what) {
  const tl_input_def input = read_struct(source, what);
  require(input.default_value.type >= TL_VALUE_NONE && input.default_value.type <= TL_VALUE_COMPLEX,
          "an input's default must be a number");
  const auto has = [&](std::uint32_t flag) { return (input.flags & flag) != 0; };
  return {.name = read_name(input.name, "an input's name"),
          .dtypes = DTypes(input.dtypes),
          .optional = has(TL_INPUT_OPTIONAL),
          .default_value = Value::from_abi(input.default_value),
          .variadic = has(TL_INPUT_VARIADIC),
          .gradient = has(TL_INPUT_STOPS_GRADIENT) ? InputGradient::stopped
                      : has(TL_INPUT_NO_GRADIENT)  ? InputGradient::missing
                                                   : InputGradient::flows,
          .read_by_backward = !has(TL_INPUT_GRADIENT_IGNORES_DATA),
          .range = {input.sample_low, input.sample_high}};
}

AttributeSchema read_attribute(const tl_attribute_def* source, const char* what) {
  const tl_attribute_def def = read_struct(source, what);
  require(def.type >= TL_VALUE_BOOL && def.type <= TL_VALUE_FLOATS && def.type != TL_VALUE_UINT &&
              def.type != TL_VALUE_COMPLEX,
          "an attribute is a bool, an int, a float, a string, or a list of ints or floats");
  auto attribute = AttributeSchema::optional(read_name(def.name, "an attribute's name"),
                                             static_cast<ValueType>(def.type));
  attribute.is_required = (def.flags & TL_ATTRIBUTE_REQUIRED) != 0;
  attribute.default_value = coerce_attribute(attribute, def.default_value);
  return attribute;
}

/// Without the dtypes and devices, which come from the kernels.
OpSchema read_schema(const tl_op_def& def) {
  require(def.form >= TL_FORM_GENERAL && def.form <= TL_FORM_COMPOSITE, "unknown form");
  require(def.output_count >= 1 && def.output_count <= max_outputs,
          "an op has from 1 to 1024 outputs");
  const auto has = [&](std::uint32_t flag) { return (def.flags & flag) != 0; };
  return {
      .name = def.name,
      .summary = def.summary != nullptr ? def.summary : "",
      .form = static_cast<Form>(def.form),
      .inputs = read_list(def.inputs, def.input_count, "an input", read_input),
      .attributes = read_list(def.attributes, def.attribute_count, "an attribute", read_attribute),
      .outputs = def.output_count,
      .dtypes = {},
      .devices = {},
      .pure = !has(TL_OP_IMPURE),
      .backward_reads_outputs = has(TL_OP_GRADIENT_READS_OUTPUTS),
      .portable_backward = def.gradient != nullptr,
      .surrogate_gradient = has(TL_OP_SURROGATE_GRADIENT),
      .rounds_numbers = has(TL_OP_ROUNDS_NUMBERS),
      .builtin = static_cast<Builtin>(def.builtin)};
}

void check_signature(const OpSchema& schema) {
  std::set<std::string> names;
  const auto claim = [&](const std::string& name) {
    if (!names.insert(name).second)
      fail(ErrorKind::plugin, "two inputs or attributes are named '", name, "'");
  };
  for (const InputSchema& input : schema.inputs) {
    claim(input.name);
    require(!input.variadic || &input == &schema.inputs.back(),
            "only the last input may be variadic");
  }
  for (const AttributeSchema& attribute : schema.attributes) claim(attribute.name);
  const bool sums = schema.builtin == Builtin::sum || schema.builtin == Builtin::mean;
  if (!sums && schema.builtin != Builtin::cast) return;
  require(schema.form == Form::general && schema.outputs == 1 && schema.inputs.size() == 1 &&
              !schema.inputs[0].optional && !schema.inputs[0].variadic,
          "a builtin is a general op with one input and one output");
  require(!sums || (!schema.attributes.empty() && schema.attributes[0].type == ValueType::integers),
          "the first attribute of a builtin sum or mean is its list of axes");
}

void check_elementwise(const Op& op) {
  const std::vector<InputSchema>& inputs = op.schema.inputs;
  require(op.schema.outputs == 1 && !inputs.empty() && inputs.size() <= TL_MAX_LOOP_INPUTS,
          "an elementwise op has one output, and from 1 to 8 inputs");
  for (const InputSchema& input : inputs) {
    require(std::popcount(input.dtypes.bits) <= 1 && !input.variadic,
            "an elementwise op's input has one dtype, and is not variadic");
  }
  for (const tl_kernel_def& kernel : op.kernels) {
    const bool is_for_cpu = read_text(kernel.device, "a kernel's device") == "cpu";
    require(
        (is_for_cpu ? kernel.forward_loop != nullptr : kernel.forward_trace != nullptr) &&
            std::popcount(kernel.dtypes) == 1,
        "an elementwise kernel has one dtype, and a forward_loop or off the CPU a forward_trace");
    require(
        known(kernel.dtypes).empty() || static_cast<std::size_t>(kernel.loop_output) < dtype_count,
        "a kernel's loop_output is not a dtype");
  }
}

void check_callbacks(const Op& op) {
  if (op.is_composed()) {
    require(op.def.compose != nullptr && !known(op.def.compose_dtypes).empty(),
            "a view or composite op needs compose and compose_dtypes");
    return;
  }
  require(!op.kernels.empty(), "it has no kernel");
  if (op.is_elementwise()) return check_elementwise(op);
  require(op.def.infer != nullptr || !op.schema.inputs.empty(), "an op with no inputs needs infer");
  for (const tl_kernel_def& kernel : op.kernels) {
    require(kernel.forward != nullptr, "a kernel has no forward");
  }
}

void index_kernels(Op& op) {
  auto& listed = op.description.kernels;
  if (op.is_composed()) {
    op.schema.dtypes = known(op.def.compose_dtypes);
    listed.push_back({"any", op.schema.dtypes});
    return;
  }
  for (const tl_kernel_def& kernel : op.kernels) {
    const std::string device = read_name(kernel.device, "a kernel's device");
    const DTypes own = known(kernel.dtypes);
    const bool widens = op.is_elementwise() && own == DType::float32;
    const DTypes served = widens ? own | dtypes::halves : own;

    auto entry = std::find_if(listed.begin(), listed.end(),
                              [&](const auto& other) { return other.device == device; });
    if (entry == listed.end()) entry = listed.insert(entry, {device, {}});
    entry->dtypes = entry->dtypes | served;
    op.schema.dtypes = op.schema.dtypes | served;
    Op::KernelTable& table = device == "cpu"   ? op.cpu_kernels
                             : device == "any" ? op.portable_kernels
                                               : op.device_kernels[device];
    for (const DType dtype : every_dtype) {
      const tl_kernel_def*& slot = table[static_cast<std::size_t>(dtype)];
      if (own.contains(dtype) || (served.contains(dtype) && slot == nullptr)) slot = &kernel;
    }
  }
}

const char* derivative_of(const Op& op) {
  const auto has_backward = [](const auto& kernel) {
    return kernel.backward || kernel.backward_loop || kernel.backward_trace;
  };
  if (op.schema.inputs.empty()) return "none";
  if (op.stops_gradients) return "stopped";
  if (op.schema.form != Form::composite && op.def.gradient == nullptr &&
      std::none_of(op.kernels.begin(), op.kernels.end(), has_backward)) {
    return "none";
  }
  return op.schema.surrogate_gradient ? "surrogate" : "exact";
}

void describe(Op& op) {
  OpDescription& description = op.description;
  description.summary = op.schema.summary;
  description.form = to_string(op.schema.form);
  description.outputs = op.schema.outputs;
  description.derivative = derivative_of(op);
  for (const InputSchema& input : op.schema.inputs) {
    description.inputs.push_back({input.name, known(input.dtypes.bits), input.optional,
                                  input.variadic, default_text(input.default_value)});
  }
  for (const AttributeSchema& attribute : op.schema.attributes) {
    description.attributes.push_back({attribute.name, std::string(to_string(attribute.type)),
                                      attribute.is_required,
                                      default_text(attribute.default_value)});
  }
}

}  // namespace

Op::Op(const tl_op_def* source, std::string plugin) : def(read_struct(source, "an op")) {
  description.name = read_name(def.name, "an op's name");
  description.plugin = std::move(plugin);
  try {
    schema = read_schema(def);
    kernels = read_list(def.kernels, def.kernel_count, "a kernel", read_struct<tl_kernel_def>);
    // A non-null `op` marks a kernel that another plugin adds.
    for (tl_kernel_def& kernel : kernels) kernel.op = nullptr;
    check_signature(schema);
    check_callbacks(*this);
    index_kernels(*this);
  } catch (const Error& error) {
    fail(ErrorKind::plugin, "op '", def.name, "' is wrongly defined: ", error.what());
  }
  for (const KernelDescription& kernel : description.kernels)
    schema.devices.push_back(kernel.device);
  schema.takes_strides = !kernels.empty() && (kernels[0].flags & TL_KERNEL_TAKES_STRIDES) != 0;
  for (const AttributeSchema& attribute : schema.attributes) {
    attribute_names.push_back(attribute.name.c_str());
    defaults->raw.push_back(defaults->values.emplace_back(attribute.default_value).abi());
  }
  const auto inputs_whose_gradient = [&](InputGradient kind) {
    return std::ranges::count(schema.inputs, kind, &InputSchema::gradient);
  };
  stops_gradients = inputs_whose_gradient(InputGradient::stopped) == std::ssize(schema.inputs);
  is_transparent = schema.form == Form::composite && def.gradient == nullptr &&
                   inputs_whose_gradient(InputGradient::flows) != 0;
  if (is_elementwise() && schema.pure && def.infer == nullptr &&
      std::ranges::all_of(schema.inputs, &DTypes::empty, &InputSchema::dtypes))
    plain_inputs = std::ssize(schema.inputs);
  describe(*this);
}

std::vector<Sample> Op::read_samples() const {
  const auto shape = [](const tl_value& value, const char*) {
    return Value::from_abi(value).as<Shape>();
  };
  const auto attribute = [](const tl_named_value& named, const char* what) {
    return NamedValue{read_text(named.name, what), Value::from_abi(named.value)};
  };
  return read_list(def.samples, def.sample_count, "a sample", [&](auto* source, const char* what) {
    const tl_sample_def sample = read_struct(source, what);
    return Sample{
        read_list(sample.shapes, sample.input_count, "a sample's shape", shape),
        read_list(sample.attributes, sample.attribute_count, "a sample's attribute", attribute)};
  });
}

Value coerce_attribute(const AttributeSchema& attribute, const tl_value& value) {
  Value given = Value::from_abi(value);
  if (given.type() == attribute.type || value.type == TL_VALUE_NONE) return given;
  const bool is_int = value.type == TL_VALUE_INT;
  const bool is_real = is_int || value.type == TL_VALUE_UINT || value.type == TL_VALUE_FLOAT;
  if (attribute.type == ValueType::boolean && is_int && (value.as.integer & ~1) == 0) {
    return value.as.integer == 1;
  }
  if (attribute.type == ValueType::real && is_real) return given.as<double>();
  if (attribute.type == ValueType::integers && is_int) return Shape{value.as.integer};
  if (attribute.type == ValueType::reals && is_real) return std::vector{given.as<double>()};
  if (attribute.type == ValueType::reals && value.type == TL_VALUE_INTS) {
    return std::vector<double>(value.as.integers, value.as.integers + value.count);
  }
  fail(ErrorKind::argument, "attribute '", attribute.name, "' takes ", attribute.type, "; got ",
       value.type == TL_VALUE_TENSOR ? "a tensor" : to_string(given));
}

}  // namespace tl::core

tl::ThreadActivity::ThreadActivity() : thread_(&core::this_thread) {}

std::string_view tl::ThreadActivity::plugin() const {
  return thread_->plugin != nullptr ? thread_->plugin : "";
}

std::string_view tl::ThreadActivity::op() const {
  return thread_->running != nullptr ? thread_->running->description.name.c_str() : "";
}
