#include "splice.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace tl::core {
namespace {

class Splice {
 public:
  Splice(Runtime& runtime, const Steps& steps, std::span<const Store> stores) {
    for (const Store& store : stores) values_[store.value] = unplaced;
    std::vector<Part> parts;
    std::for_each(steps.rbegin(), steps.rend(), [&](const Step* step) {
      if (auto entry = program_for(runtime, *step, stores[0].target))
        parts.push_back({step, std::move(entry)});
    });
    std::for_each(parts.rbegin(), parts.rend(), [&](const Part& part) { append(part); });
    for (const Store& store : stores) whole.results.push_back(values_.at(store.value));
  }

  Program whole;
  std::vector<tl_tensor*> inputs;

 private:
  static constexpr std::int32_t unplaced = -1;
  struct Part {
    const Step* step;
    std::shared_ptr<const ProgramCache::Entry> entry;
  };

  /// For those of the step's outputs that later steps read, or null if there are none.
  std::shared_ptr<const ProgramCache::Entry> program_for(Runtime& runtime, const Step& step,
                                                         const Tensor& model) try {
    std::array<Tensor, max_loop_operands> stand_ins;
    LoopOperands outputs;
    for (const std::optional<Recipe>& output : step.outputs) {
      Tensor& stand_in = stand_ins[outputs.size()];
      outputs.push_back({});
      if (!output || !values_.contains(&*output)) continue;
      stand_in = make_hollow(runtime, accelerator_of(model), {}, output->stored);
      outputs.back() = {&stand_in, output->computed};
    }
    if (std::ranges::none_of(stand_ins, &Tensor::defined)) return nullptr;
    auto entry = runtime.programs.find(step.loop, step.operands(), outputs);
    for (const std::int32_t operand : entry->program.input_operands) {
      if (const Recipe* recipe = recipe_of(step.inputs[operand].tensor)) values_[recipe] = unplaced;
    }
    return entry;
  } catch (const Error& error) {
    throw StepError(step, error);
  }

  std::int32_t add(const tl_instruction& instruction) {
    whole.instructions.push_back(instruction);
    return static_cast<std::int32_t>(whole.instructions.size() - 1);
  }

  std::int32_t value_of(const Tensor& tensor) {
    if (const Recipe* recipe = recipe_of(tensor)) return values_.at(recipe);
    const auto [known, is_new] = values_.try_emplace(tensor.handle());
    if (!is_new) return known->second;
    const auto position = static_cast<std::int32_t>(inputs.size());
    inputs.push_back(with_elements(tensor));
    return known->second = add({TL_PRIMITIVE_INPUT, tensor.handle()->dtype, {position, -1, -1}});
  }

  void append(const Part& part) {
    const Program& program = part.entry->program;
    const auto first_constant = static_cast<std::int32_t>(whole.constants.size());
    program.bind_constants(part.step->operands(), whole.constants);

    std::vector<std::int32_t> moved_to;
    for (tl_instruction instruction : program.instructions) {
      std::int32_t& first = instruction.operands[0];
      if (instruction.primitive == TL_PRIMITIVE_INPUT) {
        moved_to.push_back(value_of(part.step->inputs[program.input_operands[first]].tensor));
        continue;
      }
      if (instruction.primitive == TL_PRIMITIVE_CONSTANT) {
        first += first_constant;
      } else {
        for (std::int32_t& value : instruction.operands) value = value < 0 ? -1 : moved_to[value];
      }
      moved_to.push_back(add(instruction));
    }
    auto result = program.results.begin();
    for (const std::optional<Recipe>& output : part.step->outputs) {
      if (output && values_.contains(&*output)) values_[&*output] = moved_to[*result++];
    }
  }

  std::map<const void*, std::int32_t> values_;  // by tensor, or by a recipe that is needed
};

}  // namespace

void run_spliced(Runtime& runtime, const Accelerator& accelerator, const std::string& name,
                 const Steps& steps, std::span<const Store> stores) {
  while (!stores.empty()) {
    const auto batch = stores.first(std::min<std::size_t>(stores.size(), TL_MAX_LOOP_INPUTS));
    const Splice splice(runtime, steps, batch);
    std::vector<tl_tensor*> outputs;
    for (const Store& store : batch) outputs.push_back(store.target.handle());
    const Program& program = splice.whole;
    launch(accelerator, program, runtime.programs.id_of(name, program), name.c_str(),
           program.constants, splice.inputs, outputs);
    stores = stores.subspan(batch.size());
  }
}

}  // namespace tl::core
