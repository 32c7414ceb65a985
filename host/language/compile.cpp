#include "compile.hpp"

#include <algorithm>
#include <memory>

#include "call.hpp"
#include "lexer.hpp"
#include "numbers.hpp"
#include "tl/suggest.hpp"

namespace tl::host {
namespace {

const char* op_of(const std::string& symbol) {
  static const std::map<std::string_view, const char*> ops{
      {"+", "binary.add"}, {"-", "binary.sub"},  {"*", "binary.mul"},   {"/", "binary.div"},
      {"%", "binary.rem"}, {"**", "binary.pow"}, {"@", "linalg.matmul"}};
  return ops.at(symbol);
}

class Compiler {
 public:
  Compiler(const Program& program, const Registry& registry, const std::set<std::string>& given,
           NumberDefaults defaults)
      : graph(registry, defaults.device, defaults.dtype),
        program_(program),
        source_(std::make_shared<std::string>(program.source)),
        registry_(&registry),
        given_(given),
        defaults_(defaults) {
    for (const Step& step : program.steps) add(step);
    graph.add_output({.name = "out", .slot = stack_.back()});
  }

  Graph graph;

 private:
  void add(const Step& step) {
    switch (step.kind) {
      case Step::Kind::constant:
        return stack_.push_back(graph.add_constant(step.value));
      case Step::Kind::load:
        return stack_.push_back(load(step));
      case Step::Kind::store:
        return store(step);
      case Step::Kind::negate:
        return add_node(step, "neg", 1, [registry = registry_](Values& in) {
          return in[0].is_number() ? negate(in[0]) : registry->call("unary.neg", in);
        });
      case Step::Kind::binary:
        return add_node(
            step, step.name, 2,
            [registry = registry_, symbol = step.name, op = op_of(step.name)](Values& in) -> Value {
              if (in[0].is_number() && in[1].is_number() && symbol != "@")
                return fold(symbol, in[0], in[1]);
              return registry->call(op, in);
            });
      case Step::Kind::call:
        return add_call(step);
    }
  }

  /// Its inputs are the top of the stack, and its output takes their place.
  template <class Function>
  void add_node(const Step& step, std::string op, std::size_t arity, const Function& function) {
    const auto first = stack_.end() - static_cast<std::ptrdiff_t>(arity);
    unnamed_result_ = graph.add_slot();
    graph.add_node({std::move(op),
                    {first, stack_.end()},
                    {unnamed_result_},
                    [function](Values& in, const GraphOptions&) { return Values(1, function(in)); },
                    [source = source_, offset = step.offset](const std::string& message) {
                      return point_at(*source, offset, message);
                    }});
    stack_.erase(first, stack_.end());
    stack_.push_back(unnamed_result_);
  }

  void add_call(const Step& step) {
    try {
      registry_->get(step.name);
    } catch (const Error& error) {
      fail_at(*source_, step.offset, error.what());
    }
    add_node(step, step.name, step.positional + step.keywords.size(),
             [registry = registry_, op = step.name, keywords = step.keywords, defaults = defaults_](
                 Values& in) { return call_op(*registry, op, std::move(in), keywords, defaults); });
  }

  /// A name for a value that has one already gets a node, so that each can have its own gradient.
  void store(const Step& step) {
    if (stack_.back() != unnamed_result_) add_node(step, "=", 1, [](Values& in) { return in[0]; });
    graph.add_name(step.name, std::exchange(unnamed_result_, 0));
    stack_.pop_back();
  }

  Slot load(const Step& step) {
    if (const auto named = graph.names().find(step.name); named != graph.names().end())
      return named->second;
    if (given_.contains(step.name)) return graph.add_input({step.name});
    if (const auto number = named_number(step.name)) return graph.add_constant(*number);
    fail_at(*source_, step.offset, unknown_name(step.name));
  }

  std::string unknown_name(const std::string& name) const {
    const auto is_dtype = [&](DType dtype) { return to_string(dtype) == name; };
    if (std::ranges::any_of(every_dtype, is_dtype)) {
      return "a dtype is written in quotes: \"" + name + "\"";
    }
    std::vector<std::string> known(program_.defined.begin(), program_.defined.end());
    known.insert(known.end(), given_.begin(), given_.end());
    const std::string hint = did_you_mean(name, known);
    return "'" + name + "' has no value" +
           (hint.empty() ? "; give it one with " + name + "=VALUE" : hint);
  }

  const Program& program_;
  std::shared_ptr<const std::string> source_;
  const Registry* registry_;
  const std::set<std::string>& given_;
  NumberDefaults defaults_;
  std::vector<Slot> stack_;
  Slot unnamed_result_ = 0;
};

}  // namespace

Graph compile(const Program& program, const Registry& registry, const std::set<std::string>& given,
              NumberDefaults defaults) {
  return std::move(Compiler(program, registry, given, defaults).graph);
}

}  // namespace tl::host
