// Matching a call's arguments to what its op declares.

#include <algorithm>
#include <bit>
#include <cstring>

#include "dispatch/prepared_call.hpp"
#include "dispatch/transfer.hpp"
#include "engine/builtins.hpp"
#include "tensor/conversion.hpp"
#include "tl/suggest.hpp"
#include "tl/tape.hpp"

namespace tl::core {
namespace {

using Arguments = SmallVector<tl_value, 3>;

template <class Declared>
std::size_t index_of(const std::vector<Declared>& list, const char* name) {
  return static_cast<std::size_t>(std::ranges::find(list, name, &Declared::name) - list.begin());
}

[[noreturn]] void fail_unknown_name(const Op& op, const char* name) {
  std::vector<std::string> known(op.attribute_names.begin(), op.attribute_names.end());
  for (const InputSchema& input : op.schema.inputs) known.push_back(input.name);
  const std::string hint = did_you_mean(name, known);
  fail(ErrorKind::argument, "has no attribute '", name, "'",
       hint.empty() ? "; it is called as " + op.description.signature() : hint);
}

void check_operand_count(const Op& op, std::size_t count) {
  const std::vector<InputSchema>& inputs = op.schema.inputs;
  if (count <= inputs.size() || (!inputs.empty() && inputs.back().variadic)) return;
  fail(ErrorKind::arity, "takes ", inputs.size(), inputs.size() == 1 ? " input" : " inputs",
       " but got ", count, op.schema.attributes.empty() ? "" : " (attributes are given by name)",
       "; it is called as ", op.description.signature());
}

/// For a number that meets no tensor.
DType natural_dtype(const tl_value& number, DTypes allowed) {
  if (number.type == TL_VALUE_BOOL && allowed.contains(DType::boolean)) return DType::boolean;
  if (number.type == TL_VALUE_COMPLEX) return DType::complex64;
  for (const DType dtype : {DType::float32, DType::float64, DType::int64}) {
    if (allowed.contains(dtype)) return dtype;
  }
  return allowed.empty() ? DType::float32 : static_cast<DType>(std::countr_zero(allowed.bits));
}

/// The device of the call's tensors, which must be of this registry.
Place shared_place(Runtime& runtime, const Call& call, const Arguments& arguments) {
  std::size_t first = arguments.size();
  const auto place_at = [&](std::size_t i) { return block(arguments[i]).place(); };
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].type != TL_VALUE_TENSOR) continue;
    if (arguments[i].as.tensor == nullptr)
      fail(ErrorKind::argument, call.input_name(i), " is null");
    if (arguments[i].as.tensor->host != &runtime) {
      fail(ErrorKind::argument, call.input_name(i), " belongs to another registry");
    }
    first = std::min(first, i);
    if (place_at(i) != place_at(first)) {
      fail(ErrorKind::device, "devices differ: ", call.input_name(first), " is on ",
           place_at(first).device(), ", ", call.input_name(i), " is on ", place_at(i).device(),
           "; move one of them with to()");
    }
  }
  return first < arguments.size() ? place_at(first) : Place{&runtime};
}

/// The op's own for the device, or else another plugin's, or else its own for any device.
const tl_kernel_def* find_kernel(const Call& call, DType dtype) {
  const Op& op = *call.op;
  const auto slot = static_cast<std::size_t>(dtype);
  const bool is_on_cpu = call.place.accelerator == nullptr;
  if (is_on_cpu && op.cpu_kernels[slot] != nullptr) return op.cpu_kernels[slot];
  const auto own = op.device_kernels.find(std::string_view(call.place.device().name));
  if (own != op.device_kernels.end() && own->second[slot] != nullptr) return own->second[slot];
  if (op.is_elementwise()) return is_on_cpu ? nullptr : op.portable_kernels[slot];
  const tl_kernel_def* added =
      Runtime::of(call.place.host).catalog().added_kernel(op, call.place.device(), dtype);
  return added != nullptr ? added : op.portable_kernels[slot];
}

/// Those in which the op runs on the call's device.
DTypes usable_dtypes(const Call& call) {
  DTypes usable;
  for (const DType dtype : every_dtype) {
    const bool is_held = call.place.accelerator == nullptr ||
                         DTypes(call.place.accelerator->def.dtypes).contains(dtype);
    const bool runs = call.op->is_composed() || find_kernel(call, dtype) != nullptr;
    if (call.op->schema.dtypes.contains(dtype) && is_held && runs) usable = usable | dtype;
  }
  return usable;
}

[[noreturn]] void fail_no_kernel(const Call& call) {
  const Op& op = *call.op;
  const DTypes usable = usable_dtypes(call);
  const bool runs_on_cpu = op.cpu_kernels[static_cast<std::size_t>(call.dtype)] != nullptr;
  fail(op.schema.dtypes.contains(call.dtype) ? ErrorKind::device : ErrorKind::dtype,
       "has no kernel for ", call.dtype, " on ", call.place.device().name,
       runs_on_cpu ? "; it has one on cpu" : "",
       runs_on_cpu && op.is_elementwise() ? ", but is not a traced formula" : "",
       usable.empty() ? "" : "; cast to one of " + to_string(usable));
}

DType shared_dtype(const Call& call, const Arguments& arguments) {
  const Op& op = *call.op;
  std::size_t first = arguments.size();
  tl_value widest_number{};
  const auto dtype_at = [&](std::size_t i) {
    return static_cast<DType>(arguments[i].as.tensor->dtype);
  };
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!op.input(i).dtypes.empty()) continue;
    if (arguments[i].type != TL_VALUE_TENSOR) {
      if (arguments[i].type > widest_number.type) widest_number = arguments[i];
    } else if (first == arguments.size()) {
      first = i;
    } else if (dtype_at(i) != dtype_at(first)) {
      fail(ErrorKind::dtype, "dtypes differ: ", call.input_name(first), " is ", dtype_at(first),
           ", ", call.input_name(i), " is ", dtype_at(i), "; cast one of them");
    }
  }
  return first < arguments.size() ? dtype_at(first)
                                  : natural_dtype(widest_number, op.schema.dtypes);
}

/// Arithmetic on a half type is done in float32, so a number need not lose its digits or its range.
DType number_dtype(const Call& call, std::size_t index) {
  if (!call.is_elementwise() || !dtypes::halves.contains(call.dtype)) return call.dtype;
  // The ops that a portable backward pass calls would refuse a mix of dtypes.
  const OpSchema& schema = call.op->schema;
  const bool is_read_by_ops =
      schema.portable_backward && !call.has_backward_loop() && call.backward_reads(index);
  const bool is_rounded =
      schema.rounds_numbers || call.kernel->loop_output == TL_BOOL || is_read_by_ops;
  return is_rounded ? call.dtype : call.loop_dtype(index);
}

Tensor make_input(Executor& executor, const Call& call, std::size_t index, const tl_value& given) {
  const InputSchema& input = call.op->input(index);
  const DTypes own = input.dtypes;
  if (given.type == TL_VALUE_TENSOR) {
    Tensor tensor = Tensor::share(given.as.tensor);
    if (!own.empty() && !own.contains(tensor.dtype())) {
      fail(ErrorKind::dtype, call.input_name(index), " must be ", own, ", but is ", tensor.dtype(),
           "; cast it");
    }
    return tensor;
  }
  if (given.type == TL_VALUE_INTS && own.contains(DType::int64)) {
    const MutableTensor indices = allocate(call.place.cpu(), {given.count}, DType::int64);
    std::copy_n(given.as.integers, given.count, indices.mutable_span<std::int64_t>().data());
    return no_grad([&] { return transfer(executor, indices, call.place); });
  }
  const bool left_out = given.type == TL_VALUE_NONE;
  if (left_out && !input.optional) {
    fail(ErrorKind::arity, "input '", call.input_name(index), "' is missing; it is called as ",
         call.op->description.signature());
  }
  const tl_value& number = left_out ? input.default_value.abi() : given;
  if (number.type == TL_VALUE_NONE) return {};
  if (number.type > TL_VALUE_COMPLEX) {
    fail(ErrorKind::argument, "input '", call.input_name(index),
         own.contains(DType::int64) ? "' must be a tensor, a number or a list of ints; got "
                                    : "' must be a tensor or a number; got ",
         static_cast<ValueType>(number.type));
  }
  MutableTensor tensor = allocate(
      call.place.cpu(), {}, own.empty() ? number_dtype(call, index) : natural_dtype(number, own));
  store_number(number, tensor.dtype(), left_out ? Fit::as_cast : Fit::required,
               tensor.mutable_bytes());
  // A device's elementwise kernel takes it as an argument, which saves a launch.
  return call.is_elementwise() ? tensor : number_on(executor, call.place, tensor);
}

}  // namespace

void PreparedCall::read_named(std::span<const tl_named_value> named,
                              std::size_t operand_count) try {
  check_operand_count(op, operand_count);
  const std::vector<AttributeSchema>& declared = op.schema.attributes;
  const auto values = named.empty() ? nullptr : std::make_shared<AttributeValues>(*op.defaults);
  for (auto item = named.begin(); item != named.end(); ++item) {
    if (item->name == nullptr) fail(ErrorKind::argument, "an attribute's name is null");
    const auto same_name = [&](const auto& other) {
      return std::strcmp(other.name, item->name) == 0;
    };
    if (std::any_of(named.begin(), item, same_name))
      fail(ErrorKind::argument, "'", item->name, "' is given twice");
    if (const std::size_t index = index_of(declared, item->name); index < declared.size()) {
      if (item->value.type != TL_VALUE_NONE)
        values->set(index, coerce_attribute(declared[index], item->value));
      continue;
    }
    const std::size_t input = index_of(op.schema.inputs, item->name);
    if (input == op.schema.inputs.size()) fail_unknown_name(op, item->name);
    named_inputs_.emplace_back(input, Value::from_abi(item->value));
  }
  for (std::size_t i = 0; i < declared.size(); ++i) {
    if (!declared[i].is_required || (values && values->values[i].has_value())) continue;
    fail(ErrorKind::argument, "needs the attribute '", declared[i].name, "'; it is called as ",
         op.description.signature());
  }
  attributes_ = values;
} catch (const Error& error) {
  rethrow_naming(op.description.name, error);
}

Call PreparedCall::bind(Executor& executor, ValueList operands) const {
  check_operand_count(op, operands.size());
  Call call;
  call.op = &op;
  call.attributes = attributes_;
  Arguments arguments(std::max(operands.size(), op.schema.inputs.size()));
  std::ranges::copy(operands, arguments.begin());
  for (const auto& [index, value] : named_inputs_) {
    if (arguments[index].type != TL_VALUE_NONE)
      fail(ErrorKind::argument, "'", op.input(index).name, "' is given twice");
    arguments[index] = value.abi();
  }
  call.place = shared_place(runtime, call, arguments);
  call.dtype = shared_dtype(call, arguments);
  if (!op.is_composed()) call.kernel = find_kernel(call, call.dtype);
  if (op.is_composed() ? !op.schema.dtypes.contains(call.dtype) : call.kernel == nullptr)
    fail_no_kernel(call);
  for (std::size_t i = 0; i < arguments.size(); ++i)
    call.inputs.push_back(make_input(executor, call, i, arguments[i]));
  return call;
}

}  // namespace tl::core
