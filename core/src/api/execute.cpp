// Registry::execute and Registry::backward: a prepared call, whose saved values a context carries.

#include <algorithm>

#include "autodiff/backward_pass.hpp"
#include "autodiff/one_op.hpp"
#include "engine/builtins.hpp"
#include "tl/print.hpp"
#include "tl/registry.hpp"

namespace tl {
namespace {

struct Execution {
  boost::intrusive_ptr<const core::Host> registry;  // so that no later one has its address
  core::PreparedCall call;
  Attributes attributes;
  std::vector<std::uint64_t> input_ids;
  // These two are set only under `with_grad`.
  Saved saved{};
  Tensors copies{};  // of the inputs that are wrapped memory, which may change
};

bool same_attributes(const Attributes& a, const Attributes& b) {
  return std::is_permutation(a.begin(), a.end(), b.begin(), b.end(), [](auto& x, auto& y) {
    return x.name == y.name && x.value.type() != ValueType::tensor &&
           to_string(x.value) == to_string(y.value);
  });
}

void copy_wrapped_memory(Execution& execution, const Tensors& inputs) {
  core::Executor& executor = core::current_executor();
  for (const Tensor& input : inputs) {
    const bool is_read = execution.call.op.input(execution.copies.size()).read_by_backward;
    const bool is_copied =
        input.defined() && core::is_wrapped(input) && is_read && !execution.saved.calls;
    execution.copies.push_back(is_copied ? duplicate(executor, input) : Tensor());
  }
  for (Tensor& output : execution.saved.outputs) output = snapshot(executor, output);
  for (auto& [name, value] : execution.saved.values) {
    if (value.type() == ValueType::tensor) value = snapshot(executor, value.as<Tensor>());
  }
}

}  // namespace

Tensor Registry::execute(std::string_view op, const Tensors& inputs, OpContext& context,
                         const Attributes& attributes) const {
  const core::PreparedCall call(runtime(), find_one_output(op), detail::to_abi(attributes),
                                inputs.size());
  const auto execution =
      std::make_shared<Execution>(&runtime(), call, attributes, core::ids_of(inputs));
  Tensor output;
  forward_one_op(call, Operands(inputs).abi(), {&output, 1},
                 context.requires_grad() ? &execution->saved : nullptr);
  if (context.requires_grad()) copy_wrapped_memory(*execution, inputs);
  context.saved_ = execution->saved.values;
  context.execution_ = execution;
  return output;
}

Tensors Registry::backward(std::string_view op, const Tensor& upstream, const Tensors& inputs,
                           const OpContext& context, const Attributes& attributes) const {
  const auto* execution = static_cast<const Execution*>(context.execution_.get());
  const auto is_meant = [&](const core::Op& ran) {
    if (ran.retired_with == nullptr) return ran.description.full_name() == get(op).full_name();
    return ran.description.name == op || ran.description.full_name() == op;
  };
  const bool same_call = execution != nullptr && execution->registry == &runtime() &&
                         execution->input_ids == core::ids_of(inputs) &&
                         is_meant(execution->call.op) &&
                         (attributes.empty() || same_attributes(attributes, execution->attributes));
  const bool has_saved = same_call && !execution->saved.outputs.empty();
  const core::Op& found = has_saved ? execution->call.op : find_one_output(op);
  if (execution != nullptr && !same_call && attributes.empty() &&
      !found.schema.attributes.empty()) {
    fail(ErrorKind::argument, "[", op, "] the context last executed another op or other inputs, ",
         "so the attributes are unknown; give them, or use one context for each call");
  }
  const auto named = detail::to_abi(same_call ? execution->attributes : attributes);
  const core::PreparedCall call(runtime(), found, named, inputs.size());
  Tensors kept = inputs;
  core::Wanted wanted;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    wanted.push_back(core::can_have_gradient(inputs[i]) &&
                     found.input(i).gradient != InputGradient::missing);
    if (has_saved && execution->copies[i].defined()) kept[i] = execution->copies[i];
  }
  core::TensorList gradients(inputs.size());
  core::CallFrame(&found).run(found.description.name, [&] {
    const Saved saved = has_saved ? execution->saved : saved_again(call, Operands(kept).abi());
    const Tensor seed = upstream.defined() ? upstream : core::default_upstream(saved.outputs[0]);
    backward_one_op(call, {seed}, Operands(kept).abi(), saved, wanted, gradients);
  });
  Tensors defined;
  for (Tensor& gradient : gradients) {
    if (gradient.defined()) defined.push_back(gradient = core::as_own_value(gradient));
  }
  kept.push_back(upstream);
  core::record_barrier("gradient", core::no_second_derivative, kept, defined);
  return {gradients.begin(), gradients.end()};
}

}  // namespace tl
