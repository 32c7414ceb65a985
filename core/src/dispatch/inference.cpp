// The stage between binding and running: it checks a call, and finds its outputs' types.

#include "dispatch/prepared_call.hpp"

namespace tl::core {
namespace {

[[noreturn]] void fail_to_broadcast(const Call& call) {
  std::string shapes;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (!call.inputs[i].defined()) continue;
    shapes += (shapes.empty() ? "" : ", ") + call.input_name(i) + " is " +
              to_string(call.inputs[i].shape());
  }
  fail(ErrorKind::shape, "shapes do not broadcast: ", shapes);
}

}  // namespace

ElementwiseOutput infer_elementwise(Call& call) {
  if (call.op->def.infer != nullptr) {
    AbiCall raw(call, &call);
    call_plugin(call.op->def.infer, &raw);
  }
  const auto computed = static_cast<DType>(call.kernel->loop_output);
  const bool is_widened = !DTypes(call.kernel->dtypes).contains(call.dtype);
  ElementwiseOutput output{{}, is_widened && computed == DType::float32 ? call.dtype : computed};
  SmallShape& shape = output.shape;
  for (const Tensor& input : call.inputs) {
    if (!input.defined()) continue;
    const Dims own = input.shape();
    if (own.size() > shape.size()) shape.insert(shape.begin(), own.size() - shape.size(), 1);
    auto extent = shape.end() - own.rank();
    for (const std::int64_t other : own) {
      if (*extent == 1) *extent = other;
      if (*extent++ != other && other != 1) fail_to_broadcast(call);
    }
  }
  return output;
}

TensorList infer_general(Call& call) {
  TensorList outputs(call.op->schema.outputs);
  if (call.op->def.infer == nullptr) {
    for (Tensor& output : outputs)
      output = make_meta(call.place, call.inputs[0].shape(), call.inputs[0].dtype());
    return outputs;
  }
  AbiCall raw(call, &call);
  raw.outputs = handles(outputs);
  call_plugin(call.op->def.infer, &raw);
  return outputs;
}

}  // namespace tl::core
