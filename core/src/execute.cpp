// One op at a time: Registry::execute and Registry::backward, over a tape kept in the context.

#include <algorithm>
#include <boost/smart_ptr/intrusive_ptr.hpp>

#include "catalog.hpp"
#include "recording.hpp"
#include "runtime.hpp"
#include "tl/print.hpp"
#include "tl/registry.hpp"

namespace tl {
namespace {

struct Execution {
  boost::intrusive_ptr<const core::Runtime> runtime;  // so that no later one has its address
  const core::Op* op = nullptr;
  Attributes attributes;
  std::vector<std::uint64_t> input_ids;
  // Set only under `with_grad`:
  Tape tape;
  Tensors sources;
  Tensor output;
};

bool same_attributes(const Attributes& a, const Attributes& b) {
  return std::is_permutation(a.begin(), a.end(), b.begin(), b.end(), [](auto& x, auto& y) {
    return x.name == y.name && x.value.type() != ValueType::tensor &&
           to_string(x.value) == to_string(y.value);
  });
}

/// Gives a repeated tensor a new id, so that each position gets its own gradient.
Tensors distinct(Tensors inputs) {
  const auto ids = core::ids_of(inputs);
  for (std::ptrdiff_t i = 0; Tensor & input : inputs) {
    if (ids[i] != 0 && std::count(ids.begin(), ids.begin() + i, ids[i]) != 0) {
      input = identity(input);
    }
    ++i;
  }
  return inputs;
}

void require_pure(const core::Op* op) {
  if (op == nullptr || (op->def.flags & TL_OP_IMPURE) == 0) return;
  fail(ErrorKind::gradient, "[", op->description.name,
       "] may differ when run again; pass backward ",
       "the context from execute, made by OpContext::with_grad");
}

}  // namespace

Tensor Registry::execute(std::string_view op, const Tensors& inputs, OpContext& context,
                         const Attributes& attributes) const {
  auto execution = std::make_shared<Execution>();
  execution->runtime = &runtime();
  execution->op = &runtime().catalog().find(op);
  execution->attributes = attributes;
  execution->input_ids = core::ids_of(inputs);
  Tensor output;
  if (context.requires_grad()) {
    execution->sources = distinct(inputs);
    const Tape::Recording recording(execution->tape);
    output = call(op, execution->sources, attributes);
    execution->output = core::hollow(output);
  } else {
    output = call(op, inputs, attributes);
  }
  const auto& records = execution->tape.data_->records;
  context.saved_ = records.size() == 1 ? records[0].saved : Attributes{};
  context.execution_ = std::move(execution);
  return output;
}

Tensors Registry::backward(std::string_view op, const Tensor& upstream, const Tensors& inputs,
                           const OpContext& context, const Attributes& attributes) const {
  const auto* execution = static_cast<const Execution*>(context.execution_.get());
  const auto is_meant = [&](const core::Op& ran) {
    if (ran.retired_with == nullptr) return ran.description.full_name() == get(op).full_name();
    return ran.description.name == op || ran.description.full_name() == op;
  };
  const bool same_call = execution != nullptr && execution->runtime == &runtime() &&
                         execution->input_ids == core::ids_of(inputs) && is_meant(*execution->op) &&
                         (attributes.empty() || same_attributes(attributes, execution->attributes));
  const core::Op& found =
      same_call && execution->output.defined() ? *execution->op : runtime().catalog().find(op);
  if (execution != nullptr && !same_call && attributes.empty() && !found.attributes.empty()) {
    fail(ErrorKind::argument, "[", op,
         "] the context last executed another op or other inputs, so ",
         "the attributes are unknown; give them, or use one context for each call");
  }
  OpContext again = OpContext::with_grad();
  if (!same_call || !execution->output.defined()) {
    require_pure(&found);
    execute(op, inputs, again, same_call ? execution->attributes : attributes);
    execution = static_cast<const Execution*>(again.execution_.get());
    require_pure(execution->tape.data_->impure);
  }

  std::vector<std::size_t> positions;
  Tensors sources;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!core::can_have_gradient(inputs[i]) || (found.input(i).flags & TL_INPUT_NO_GRADIENT) != 0) {
      continue;
    }
    positions.push_back(i);
    sources.push_back(execution->sources[i]);
  }
  const Tensors wanted = execution->tape.gradient(execution->output, sources, upstream);
  Tensors gradients(inputs.size());
  for (std::size_t i = 0; i < positions.size(); ++i) gradients[positions[i]] = wanted[i];
  return gradients;
}

}  // namespace tl
