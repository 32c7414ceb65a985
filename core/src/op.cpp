#include "op.hpp"

#include <bit>
#include <set>

#include "abi_reading.hpp"
#include "tl/print.hpp"

namespace tl::core {
namespace {

constexpr std::int32_t max_outputs = 1024;

void require(bool condition, const char* rule) {
  if (!condition) fail(ErrorKind::plugin, rule);
}

DTypes known(tl_dtype_set set) { return DTypes(set & dtypes::all.bits); }

std::string default_text(const Value& value) { return value.has_value() ? to_string(value) : ""; }

void check_signature(const Op& op) {
  require(op.def.form >= TL_FORM_GENERAL && op.def.form <= TL_FORM_COMPOSITE, "unknown form");
  require(op.def.output_count >= 1 && op.def.output_count <= max_outputs,
          "an op has from 1 to 1024 outputs");
  std::set<std::string> names;
  const auto claim = [&](const char* name, const char* what) {
    if (!names.insert(read_name(name, what)).second) {
      fail(ErrorKind::plugin, "two inputs or attributes are named '", name, "'");
    }
  };
  for (const tl_input_def& input : op.inputs) {
    claim(input.name, "an input's name");
    require((input.flags & TL_INPUT_VARIADIC) == 0 || &input == &op.inputs.back(),
            "only the last input may be variadic");
    require(
        input.default_value.type >= TL_VALUE_NONE && input.default_value.type <= TL_VALUE_COMPLEX,
        "an input's default must be a number");
  }
  for (const tl_attribute_def& attribute : op.attributes) {
    claim(attribute.name, "an attribute's name");
    require(attribute.type >= TL_VALUE_BOOL && attribute.type <= TL_VALUE_FLOATS &&
                attribute.type != TL_VALUE_UINT && attribute.type != TL_VALUE_COMPLEX,
            "an attribute is a bool, an int, a float, a string, or a list of ints or floats");
  }
}

void check_elementwise(const Op& op) {
  require(op.def.output_count == 1 && !op.inputs.empty() && op.inputs.size() <= TL_MAX_LOOP_INPUTS,
          "an elementwise op has one output, and from 1 to 8 inputs");
  for (const tl_input_def& input : op.inputs) {
    require(std::popcount(input.dtypes) <= 1 && (input.flags & TL_INPUT_VARIADIC) == 0,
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
  if (op.def.form == TL_FORM_ELEMENTWISE) return check_elementwise(op);
  require(op.def.infer != nullptr || !op.inputs.empty(), "an op with no inputs needs infer");
  for (const tl_kernel_def& kernel : op.kernels) {
    require(kernel.forward != nullptr, "a kernel has no forward");
  }
}

void index_kernels(Op& op) {
  auto& listed = op.description.kernels;
  if (op.is_composed()) {
    op.dtypes = known(op.def.compose_dtypes);
    listed.push_back({"any", op.dtypes});
    return;
  }
  for (const tl_kernel_def& kernel : op.kernels) {
    const std::string device = read_name(kernel.device, "a kernel's device");
    const DTypes own = known(kernel.dtypes);
    const bool widens = op.def.form == TL_FORM_ELEMENTWISE && own == DType::float32;
    const DTypes served = widens ? own | dtypes::halves : own;

    auto entry = std::find_if(listed.begin(), listed.end(),
                              [&](const auto& other) { return other.device == device; });
    if (entry == listed.end()) entry = listed.insert(entry, {device, {}});
    entry->dtypes = entry->dtypes | served;
    op.dtypes = op.dtypes | served;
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
  if (op.inputs.empty()) return "none";
  if (op.stops_gradients) return "stopped";
  if (op.def.form != TL_FORM_COMPOSITE && op.def.gradient == nullptr &&
      std::none_of(op.kernels.begin(), op.kernels.end(), has_backward)) {
    return "none";
  }
  return (op.def.flags & TL_OP_SURROGATE_GRADIENT) != 0 ? "surrogate" : "exact";
}

void describe(Op& op) {
  OpDescription& description = op.description;
  description.summary = op.def.summary != nullptr ? op.def.summary : "";
  description.form = to_string(static_cast<Form>(op.def.form));
  description.outputs = op.def.output_count;
  description.derivative = derivative_of(op);
  for (const tl_input_def& input : op.inputs) {
    description.inputs.push_back({input.name, known(input.dtypes),
                                  (input.flags & TL_INPUT_OPTIONAL) != 0,
                                  (input.flags & TL_INPUT_VARIADIC) != 0,
                                  default_text(Value::from_abi(input.default_value))});
  }
  for (std::size_t i = 0; const tl_attribute_def& attribute : op.attributes) {
    description.attributes.push_back(
        {attribute.name, std::string(to_string(static_cast<ValueType>(attribute.type))),
         (attribute.flags & TL_ATTRIBUTE_REQUIRED) != 0, default_text(op.defaults[i++])});
  }
}

}  // namespace

Op::Op(const tl_op_def* source, std::string plugin) : def(read_struct(source, "an op")) {
  description.name = read_name(def.name, "an op's name");
  description.plugin = std::move(plugin);
  try {
    inputs = read_list(def.inputs, def.input_count, "an input", read_struct<tl_input_def>);
    attributes = read_list(def.attributes, def.attribute_count, "an attribute",
                           read_struct<tl_attribute_def>);
    kernels = read_list(def.kernels, def.kernel_count, "a kernel", read_struct<tl_kernel_def>);
    for (tl_kernel_def& kernel : kernels) kernel.op = nullptr;  // which marks another plugin's
    check_signature(*this);
    check_callbacks(*this);
    for (const tl_attribute_def& attribute : attributes) {
      attribute_names.push_back(attribute.name);
      raw_defaults.push_back(
          defaults.emplace_back(coerce_attribute(attribute, attribute.default_value)).abi());
    }
    is_plain = def.form == TL_FORM_ELEMENTWISE && def.infer == nullptr &&
               (def.flags & TL_OP_IMPURE) == 0 &&
               std::ranges::all_of(inputs, [](auto& input) { return input.dtypes == 0; }) &&
               std::ranges::none_of(attributes, [](auto& item) {
                 return (item.flags & TL_ATTRIBUTE_REQUIRED) != 0;
               });
    stops_gradients = std::all_of(inputs.begin(), inputs.end(), [](const tl_input_def& input) {
      return (input.flags & TL_INPUT_STOPS_GRADIENT) != 0;
    });
    index_kernels(*this);
    describe(*this);
  } catch (const Error& error) {
    fail(ErrorKind::plugin, "op '", def.name, "' is wrongly defined: ", error.what());
  }
}

Value coerce_attribute(const tl_attribute_def& attribute, const tl_value& value) {
  Value given = Value::from_abi(value);
  if (value.type == attribute.type || value.type == TL_VALUE_NONE) return given;
  const bool is_int = value.type == TL_VALUE_INT;
  const bool is_real = is_int || value.type == TL_VALUE_UINT || value.type == TL_VALUE_FLOAT;
  if (attribute.type == TL_VALUE_BOOL && is_int && (value.as.integer & ~1) == 0) {
    return value.as.integer == 1;
  }
  if (attribute.type == TL_VALUE_FLOAT && is_real) return given.as<double>();
  if (attribute.type == TL_VALUE_INTS && is_int) return Shape{value.as.integer};
  if (attribute.type == TL_VALUE_FLOATS && is_real) return std::vector{given.as<double>()};
  if (attribute.type == TL_VALUE_FLOATS && value.type == TL_VALUE_INTS) {
    return std::vector<double>(value.as.integers, value.as.integers + value.count);
  }
  fail(ErrorKind::argument, "attribute '", attribute.name, "' takes ",
       static_cast<ValueType>(attribute.type), "; got ",
       value.type == TL_VALUE_TENSOR ? "a tensor" : to_string(given));
}

}  // namespace tl::core
