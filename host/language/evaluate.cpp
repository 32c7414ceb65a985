#include "evaluate.hpp"

#include <algorithm>

#include "lexer.hpp"
#include "literal.hpp"
#include "numbers.hpp"
#include "tl/suggest.hpp"
#include "tl/tape.hpp"

namespace tl::host {
namespace {

const char* op_of(const std::string& symbol) {
  static const std::map<std::string_view, const char*> ops{
      {"+", "binary.add"}, {"-", "binary.sub"},  {"*", "binary.mul"},   {"/", "binary.div"},
      {"%", "binary.rem"}, {"**", "binary.pow"}, {"@", "linalg.matmul"}};
  return ops.at(symbol);
}

std::string unknown_name(const Program& program, const Bindings& inputs, const std::string& name) {
  const auto is_dtype = [&](DType dtype) { return to_string(dtype) == name; };
  if (std::any_of(every_dtype.begin(), every_dtype.end(), is_dtype)) {
    return "a dtype is written in quotes: \"" + name + "\"";
  }
  std::vector<std::string> known(program.defined.begin(), program.defined.end());
  for (const auto& [other, tensor] : inputs) known.push_back(other);
  const std::string hint = did_you_mean(name, known);
  return "'" + name + "' has no value" +
         (hint.empty() ? "; give it one with " + name + "=VALUE" : hint);
}

class Machine {
 public:
  Machine(const Registry& registry, const Bindings& inputs, NumberDefaults defaults, Bindings& kept)
      : registry_(registry), inputs_(inputs), defaults_(defaults), kept_(kept) {}

  void run(const Step& step) {
    switch (step.kind) {
      case Step::Kind::constant:
        return stack_.push_back(step.value);
      case Step::Kind::load:
        return stack_.push_back(load(step));
      case Step::Kind::store:
        return store(step.name, pop());
      case Step::Kind::negate:
        return stack_.push_back(negated(pop()));
      case Step::Kind::binary: {
        const Value right = pop();
        return stack_.push_back(combined(step.name, pop(), right));
      }
      case Step::Kind::call:
        return stack_.push_back(call(step));
    }
  }

  Tensor result() { return to_tensor(pop()); }

 private:
  Value pop() {
    Value top = std::move(stack_.back());
    stack_.pop_back();
    return top;
  }

  Tensor to_tensor(const Value& value) const {
    if (!value.is_number()) return value.as<Tensor>();
    return registry_.full({}, value.as<Scalar>(), dtype_for(value.type(), defaults_.dtype),
                          defaults_.device);
  }

  Value load(const Step& step) {
    if (const auto named = steps_.find(step.name); named != steps_.end()) {
      return step.is_last_use ? steps_.extract(named).mapped() : named->second;
    }
    const auto input = inputs_.find(step.name);
    return input != inputs_.end() ? input->second
                                  : named_number(step.name).value_or(Value(std::nullopt));
  }

  void store(const std::string& name, Value value) {
    if (const auto slot = kept_.find(name); slot != kept_.end()) {
      // A value of its own, or the gradient for `h = x` would count every use of x.
      value = slot->second = identity(to_tensor(value));
    }
    steps_.emplace(name, std::move(value));
  }

  Value negated(const Value& value) const {
    return value.is_number() ? negate(value) : registry_.call("unary.neg", {value});
  }

  Value combined(const std::string& symbol, const Value& a, const Value& b) const {
    if (a.is_number() && b.is_number() && symbol != "@") return fold(symbol, a, b);
    return registry_.call(op_of(symbol), {a, b});
  }

  Value call(const Step& step) {
    auto next = stack_.end() - static_cast<std::ptrdiff_t>(step.positional + step.keywords.size());
    const auto first = next;
    next += static_cast<std::ptrdiff_t>(step.positional);
    std::vector<Value> operands(first, next);
    Attributes named;
    named.reserve(step.keywords.size());
    for (const std::string& keyword : step.keywords) named.push_back({keyword, std::move(*next++)});
    stack_.erase(first, stack_.end());

    const OpDescription& op = registry_.get(step.name);
    const auto is_tensor = [](const Value& value) { return value.type() == ValueType::tensor; };
    const bool has_tensor =
        std::any_of(operands.begin(), operands.end(), is_tensor) ||
        std::any_of(named.begin(), named.end(), [&](auto& item) { return is_tensor(item.value); });
    const bool is_exact = anchor_numbers(op, shared_operands(op, operands, named), has_tensor);
    const Tensor result = registry_.call(step.name, operands, named);
    return is_exact && op.form == "elementwise" ? to_number(result) : result.to(defaults_.device);
  }

  /// Chooses the dtype where only numbers would. Beside a tensor, as in `where(c, 1, 0)`, it is the
  /// default. Otherwise, as in `exp(1)`, it is one that loses nothing, and the result is true.
  bool anchor_numbers(const OpDescription& op, const std::vector<Value*>& shared,
                      bool has_tensor) const {
    const auto widest = std::max_element(shared.begin(), shared.end(),
                                         [](Value* a, Value* b) { return a->type() < b->type(); });
    if (widest == shared.end() || !(*widest)->is_number() || op.kernels.empty()) return false;
    Value& number = **widest;
    const DType dtype =
        has_tensor ? dtype_for(number.type(), defaults_.dtype) : exact_dtype(number);
    if (!op.kernels[0].dtypes.contains(dtype)) return false;
    number = registry_.full({}, number.as<Scalar>(), dtype, has_tensor ? defaults_.device : cpu);
    return !has_tensor;
  }

  static std::vector<Value*> shared_operands(const OpDescription& op, std::vector<Value>& operands,
                                             Attributes& named) {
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

  const Registry& registry_;
  const Bindings& inputs_;
  NumberDefaults defaults_;
  Bindings& kept_;
  std::vector<Value> stack_;
  std::map<std::string, Value> steps_;
};

}  // namespace

void check_names(const Program& program, const Registry& registry, const Bindings& inputs) {
  for (const Step& step : program.steps) {
    try {
      if (step.kind == Step::Kind::call) registry.get(step.name);
    } catch (const Error& error) {
      fail_at(program.source, step.offset, error.what());
    }
    if (step.kind == Step::Kind::load && program.inputs.contains(step.name) &&
        !inputs.contains(step.name) && !named_number(step.name)) {
      fail_at(program.source, step.offset, unknown_name(program, inputs, step.name));
    }
  }
}

Tensor evaluate(const Program& program, const Registry& registry, const Bindings& inputs,
                NumberDefaults defaults, Bindings& kept) {
  Machine machine(registry, inputs, defaults, kept);
  for (const Step& step : program.steps) {
    try {
      machine.run(step);
    } catch (const Error& error) {
      fail_at(program.source, step.offset, error.what());
    }
  }
  return machine.result();
}

}  // namespace tl::host
