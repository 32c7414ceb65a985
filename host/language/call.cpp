#include "call.hpp"

#include <algorithm>

#include "numbers.hpp"

namespace tl::host {
namespace {

std::vector<Value*> shared_operands(const OpDescription& op, Values& operands, Attributes& named) {
  std::vector<Value*> shared;
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    if (!op.inputs[i].dtypes.empty()) continue;
    const std::size_t end =
        op.inputs[i].variadic ? operands.size() : std::min(i + 1, operands.size());
    for (std::size_t at = i; at < end; ++at) shared.push_back(&operands[at]);
    for (auto& [name, value] : named) {
      if (name == op.inputs[i].name) shared.push_back(&value);
    }
  }
  return shared;
}

/// Chooses the dtype where only numbers would. Beside a tensor, as in `where(c, 1, 0)`, it is the
/// default. Otherwise, as in `exp(1)`, it is one that loses nothing, and the result is true.
bool anchor_numbers(const Registry& registry, const OpDescription& op,
                    const std::vector<Value*>& shared, bool has_tensor, NumberDefaults defaults) {
  const auto widest = std::max_element(shared.begin(), shared.end(),
                                       [](Value* a, Value* b) { return a->type() < b->type(); });
  if (widest == shared.end() || !(*widest)->is_number() || op.kernels.empty()) return false;
  Value& number = **widest;
  const DType dtype = has_tensor ? dtype_for(number.type(), defaults.dtype) : exact_dtype(number);
  if (!op.kernels[0].dtypes.contains(dtype)) return false;
  number = registry.full({}, number.as<Scalar>(), dtype, has_tensor ? defaults.device : cpu);
  return !has_tensor;
}

}  // namespace

Value call_op(const Registry& registry, const std::string& op, Values arguments,
              const std::vector<std::string>& keywords, NumberDefaults defaults) {
  const bool has_tensor = std::ranges::count(arguments, ValueType::tensor, &Value::type) != 0;
  const auto first_named = arguments.end() - std::ssize(keywords);
  Attributes named;
  named.reserve(keywords.size());
  for (auto next = first_named; const std::string& keyword : keywords)
    named.push_back({keyword, std::move(*next++)});
  arguments.erase(first_named, arguments.end());

  const OpDescription& description = registry.get(op);
  const bool is_exact = anchor_numbers(
      registry, description, shared_operands(description, arguments, named), has_tensor, defaults);
  const Tensor result = registry.call(op, arguments, named);
  if (is_exact && description.form == "elementwise") return to_number(result);
  return result.device() == defaults.device ? result : result.to(defaults.device);
}

}  // namespace tl::host
