#include <algorithm>
#include <cstring>

#include "catalog.hpp"
#include "conversion.hpp"
#include "invocation.hpp"
#include "primitives.hpp"
#include "runtime.hpp"
#include "thread_state.hpp"
#include "tl/suggest.hpp"
#include "transfer.hpp"

namespace tl::core {
namespace {

using Arguments = boost::container::small_vector<tl_value, 3>;

template <class Def>
std::size_t index_of(const std::vector<Def>& list, const char* name) {
  const auto matches = [&](const Def& def) { return std::strcmp(def.name, name) == 0; };
  return static_cast<std::size_t>(std::find_if(list.begin(), list.end(), matches) - list.begin());
}

[[noreturn]] void fail_unknown_name(const Op& op, const char* name) {
  std::vector<std::string> known;
  known.reserve(op.attributes.size() + op.inputs.size());
  for (const auto& attribute : op.description.attributes) known.push_back(attribute.name);
  for (const auto& input : op.description.inputs) known.push_back(input.name);
  const std::string hint = did_you_mean(name, known);
  fail(ErrorKind::argument, "has no attribute '", name, "'",
       hint.empty() ? "; it is called as " + op.description.signature() : hint);
}

Arguments place_operands(const Op& op, std::span<const tl_value> operands) {
  const bool variadic = !op.inputs.empty() && (op.inputs.back().flags & TL_INPUT_VARIADIC) != 0;
  if (operands.size() > op.inputs.size() && !variadic) {
    fail(ErrorKind::arity, "takes ", op.inputs.size(), op.inputs.size() == 1 ? " input" : " inputs",
         " but got ", operands.size(),
         op.attributes.empty() ? "" : " (attributes are given by name)", "; it is called as ",
         op.description.signature());
  }
  Arguments arguments(std::max(operands.size(), op.inputs.size()));
  std::copy(operands.begin(), operands.end(), arguments.begin());
  return arguments;
}

void place_named(Invocation& call, Arguments& arguments, std::span<const tl_named_value> named) {
  const Op& op = *call.op;
  if (!named.empty()) call.attributes = op.defaults;
  for (auto item = named.begin(); item != named.end(); ++item) {
    if (item->name == nullptr) fail(ErrorKind::argument, "an attribute's name is null");
    const auto same_name = [&](const auto& other) {
      return std::strcmp(other.name, item->name) == 0;
    };
    const std::size_t input = index_of(op.inputs, item->name);
    if (std::any_of(named.begin(), item, same_name) ||
        (input < op.inputs.size() && arguments[input].type != TL_VALUE_NONE)) {
      fail(ErrorKind::argument, "'", item->name, "' is given twice");
    }
    if (input < op.inputs.size()) {
      arguments[input] = item->value;
      continue;
    }
    const std::size_t attribute = index_of(op.attributes, item->name);
    if (attribute == op.attributes.size()) fail_unknown_name(op, item->name);
    if (item->value.type == TL_VALUE_NONE) continue;
    call.attributes[attribute] = coerce_attribute(op.attributes[attribute], item->value);
  }
  for (std::size_t i = 0; i < op.attributes.size(); ++i) {
    const bool required = (op.attributes[i].flags & TL_ATTRIBUTE_REQUIRED) != 0;
    if (required && (named.empty() || !call.attributes[i].has_value())) {
      fail(ErrorKind::argument, "needs the attribute '", op.attributes[i].name,
           "'; it is called as ", op.description.signature());
    }
  }
}

/// For a number that meets no tensor.
DType natural_dtype(const tl_value& number, DTypes allowed) {
  if (number.type == TL_VALUE_BOOL && allowed.contains(DType::boolean)) return DType::boolean;
  if (number.type == TL_VALUE_COMPLEX) return DType::complex64;
  for (const DType dtype : {DType::float32, DType::float64, DType::int64}) {
    if (allowed.contains(dtype)) return dtype;
  }
  const auto* found = std::find_if(every_dtype.begin(), every_dtype.end(),
                                   [&](DType dtype) { return allowed.contains(dtype); });
  return found != every_dtype.end() ? *found : DType::float32;
}

/// The device of the call's tensors, which must be of this registry.
Accelerator* shared_device(const Runtime& runtime, const Invocation& call,
                           const Arguments& arguments) {
  std::size_t first = arguments.size();
  const auto device_at = [&](std::size_t i) { return accelerator_of(arguments[i].as.tensor); };
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].type != TL_VALUE_TENSOR) continue;
    if (arguments[i].as.tensor == nullptr)
      fail(ErrorKind::argument, call.input_name(i), " is null");
    if (arguments[i].as.tensor->host != &runtime) {
      fail(ErrorKind::argument, call.input_name(i), " belongs to another registry");
    }
    first = std::min(first, i);
    if (device_at(i) != device_at(first)) {
      fail(ErrorKind::device, "devices differ: ", call.input_name(first), " is on ",
           device_of(device_at(first)), ", ", call.input_name(i), " is on ",
           device_of(device_at(i)), "; move one of them with to()");
    }
  }
  return first < arguments.size() ? device_at(first) : nullptr;
}

/// The op's own for the device, or else another plugin's, or else its own for any device.
const tl_kernel_def* find_kernel(const Runtime& runtime, const Invocation& call, DType dtype) {
  const Op& op = *call.op;
  const auto slot = static_cast<std::size_t>(dtype);
  if (call.accelerator == nullptr && op.cpu_kernels[slot] != nullptr) return op.cpu_kernels[slot];
  const std::string_view device = device_of(call.accelerator).name;
  const auto own = op.device_kernels.find(device);
  if (own != op.device_kernels.end() && own->second[slot] != nullptr) return own->second[slot];
  if (op.def.form == TL_FORM_ELEMENTWISE) {
    return call.accelerator != nullptr ? op.portable_kernels[slot] : nullptr;
  }
  const tl_kernel_def* added = runtime.catalog().added_kernel(op.description, device, dtype);
  return added != nullptr ? added : op.portable_kernels[slot];
}

/// Those in which the op runs on the call's device.
DTypes usable_dtypes(const Runtime& runtime, const Invocation& call) {
  DTypes usable;
  for (const DType dtype : every_dtype) {
    const bool is_held =
        call.accelerator == nullptr || DTypes(call.accelerator->def.dtypes).contains(dtype);
    const bool runs = call.op->is_composed() || find_kernel(runtime, call, dtype) != nullptr;
    if (call.op->dtypes.contains(dtype) && is_held && runs) usable = usable | dtype;
  }
  return usable;
}

[[noreturn]] void fail_no_kernel(const Runtime& runtime, const Invocation& call) {
  const Op& op = *call.op;
  const DTypes usable = usable_dtypes(runtime, call);
  const bool runs_on_cpu = op.cpu_kernels[static_cast<std::size_t>(call.dtype)] != nullptr;
  fail(op.dtypes.contains(call.dtype) ? ErrorKind::device : ErrorKind::dtype, "has no kernel for ",
       call.dtype, " on ", device_of(call.accelerator).name,
       runs_on_cpu ? "; it has one on cpu" : "",
       runs_on_cpu && op.def.form == TL_FORM_ELEMENTWISE ? ", but is not a traced formula" : "",
       usable.empty() ? "" : "; cast to one of " + to_string(usable));
}

DType shared_dtype(const Invocation& call, const Arguments& arguments) {
  const Op& op = *call.op;
  std::size_t first = arguments.size();
  tl_value widest_number{};
  const auto dtype_at = [&](std::size_t i) {
    return static_cast<DType>(arguments[i].as.tensor->dtype);
  };
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (op.input(i).dtypes != 0) continue;
    if (arguments[i].type != TL_VALUE_TENSOR) {
      if (arguments[i].type > widest_number.type) widest_number = arguments[i];
    } else if (first == arguments.size()) {
      first = i;
    } else if (dtype_at(i) != dtype_at(first)) {
      fail(ErrorKind::dtype, "dtypes differ: ", call.input_name(first), " is ", dtype_at(first),
           ", ", call.input_name(i), " is ", dtype_at(i), "; cast one of them");
    }
  }
  return first < arguments.size() ? dtype_at(first) : natural_dtype(widest_number, op.dtypes);
}

/// Arithmetic on a half type is done in float32, so a number need not lose its digits or its range.
DType number_dtype(const Invocation& call, std::size_t index) {
  const tl_op_def& op = call.op->def;
  if (op.form != TL_FORM_ELEMENTWISE || !dtypes::halves.contains(call.dtype)) return call.dtype;
  // The ops that a gradient's rule calls would refuse a mix of dtypes.
  const bool is_read_by_rule = op.gradient != nullptr && !call.has_backward_loop() &&
                               !call.input_has(index, TL_INPUT_GRADIENT_IGNORES_DATA);
  const bool is_rounded = (op.flags & TL_OP_ROUNDS_NUMBERS) != 0 ||
                          call.kernel->loop_output == TL_BOOL || is_read_by_rule;
  return is_rounded ? call.dtype : call.loop_dtype(index);
}

Tensor make_input(Runtime& runtime, const Invocation& call, std::size_t index,
                  const tl_value& given) {
  const tl_input_def& input = call.op->input(index);
  const DTypes own(input.dtypes);
  if (given.type == TL_VALUE_TENSOR) {
    Tensor tensor = Tensor::share(given.as.tensor);
    if (!own.empty() && !own.contains(tensor.dtype())) {
      fail(ErrorKind::dtype, call.input_name(index), " must be ", own, ", but is ", tensor.dtype(),
           "; cast it");
    }
    return tensor;
  }
  const Setting with_elements(this_thread.infers_only, false);
  if (given.type == TL_VALUE_INTS && own.contains(DType::int64)) {
    MutableTensor indices = allocate(runtime, nullptr, {given.count}, DType::int64);
    std::copy_n(given.as.integers, given.count, indices.mutable_span<std::int64_t>().data());
    return no_grad([&] { return transfer(indices, call.accelerator); });
  }
  const bool left_out = given.type == TL_VALUE_NONE;
  if (left_out && (input.flags & TL_INPUT_OPTIONAL) == 0) {
    fail(ErrorKind::arity, "input '", call.input_name(index), "' is missing; it is called as ",
         call.op->description.signature());
  }
  const tl_value& number = left_out ? input.default_value : given;
  if (number.type == TL_VALUE_NONE) return {};
  if (number.type > TL_VALUE_COMPLEX) {
    fail(ErrorKind::argument, "input '", call.input_name(index),
         own.contains(DType::int64) ? "' must be a tensor, a number or a list of ints; got "
                                    : "' must be a tensor or a number; got ",
         static_cast<ValueType>(number.type));
  }
  MutableTensor tensor = allocate(
      runtime, nullptr, {}, own.empty() ? number_dtype(call, index) : natural_dtype(number, own));
  store_number(number, tensor.dtype(), left_out ? Fit::as_cast : Fit::required,
               tensor.mutable_bytes());
  // A device's elementwise kernel takes it as an argument, which saves a launch.
  return call.op->def.form == TL_FORM_ELEMENTWISE ? tensor : number_on(call.accelerator, tensor);
}

}  // namespace

Invocation bind(Runtime& runtime, const Op& op, std::span<const tl_value> operands,
                std::span<const tl_named_value> named) {
  Invocation call;
  call.op = &op;
  Arguments arguments = place_operands(op, operands);
  place_named(call, arguments, named);
  call.accelerator = shared_device(runtime, call, arguments);
  call.dtype = shared_dtype(call, arguments);
  if (!op.is_composed()) call.kernel = find_kernel(runtime, call, call.dtype);
  if (op.is_composed() ? !op.dtypes.contains(call.dtype) : call.kernel == nullptr)
    fail_no_kernel(runtime, call);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    call.inputs.push_back(make_input(runtime, call, i, arguments[i]));
  }
  return call;
}

}  // namespace tl::core
