#include "program_cache.hpp"

#include <algorithm>
#include <cstring>

#include "accelerator.hpp"
#include "runtime.hpp"
#include "trace_check.hpp"

namespace tl::core {
namespace {

template <class T>
std::string_view raw_bytes(const T* first, std::size_t count) {
  return {reinterpret_cast<const char*>(first), count * sizeof(T)};
}

/// By their bits, since -0 is not 0 to a formula.
std::string_view contents_of(const tl_value& value) {
  switch (value.type) {
    case TL_VALUE_NONE:
      return {};
    case TL_VALUE_STRING:
      return raw_bytes(value.as.text, value.count);
    case TL_VALUE_INTS:
      return raw_bytes(value.as.integers, value.count);
    case TL_VALUE_FLOATS:
      return raw_bytes(value.as.reals, value.count);
    default:
      return raw_bytes(&value.as.integer, 1);
  }
}

bool same_attribute(const Value& kept, const tl_value& given) {
  return kept.abi().type == given.type && contents_of(kept.abi()) == contents_of(given);
}

std::uint16_t operand_code(const LoopOperand& operand) {
  if (operand.tensor == nullptr) return 0;
  return (operand.tensor->is_on_cpu() ? 2 : 1) | static_cast<int>(operand.tensor->dtype()) << 2 |
         static_cast<int>(operand.dtype) << 9;
}

Program trace_loop(const tl_host* host, const Loop& loop, const LoopOperands& inputs,
                   const LoopOperands& outputs) {
  ProgramBuilder builder(host);
  std::vector<std::int32_t> given;
  for (std::int32_t i = 0; const auto& [tensor, dtype] : inputs) {
    given.push_back(tensor == nullptr
                        ? -1
                        : builder.add_cast(dtype, tensor->is_on_cpu()
                                                      ? builder.read_parameter(tensor->dtype(), i)
                                                      : builder.read_input(tensor->dtype(), i)));
    ++i;
  }
  std::vector<std::uint8_t> wanted;
  for (const LoopOperand& output : outputs) wanted.push_back(output.tensor != nullptr ? 1 : 0);
  std::vector<std::int32_t> made(outputs.size(), -1);

  builder.dtype = static_cast<tl_dtype>(loop.dtype);
  builder.state = loop.state;
  builder.attributes = loop.attributes.data();
  builder.inputs = given.data();
  builder.wanted = wanted.data();
  builder.outputs = made.data();
  call_plugin(loop.trace, static_cast<tl_trace*>(&builder));

  std::vector<std::int32_t> results;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (wanted[i] == 0) continue;
    if (builder.dtype_at(made[i]) != outputs[i].dtype) {
      fail(ErrorKind::plugin, "its trace gives ", builder.dtype_at(made[i]), " for an output of ",
           outputs[i].dtype);
    }
    results.push_back(builder.add_cast(outputs[i].tensor->dtype(), made[i]));
  }
  return builder.finish(results);
}

const Tensor& first_output(const LoopOperands& outputs) {
  return *std::find_if(outputs.begin(), outputs.end(), [](auto& output) {
            return output.tensor;
          })->tensor;
}

std::string identity_of(std::string_view owner, const Program& program) {
  std::string identity =
      std::to_string(owner.size()) + " " + std::to_string(program.results.size()) + " ";
  identity += owner;
  identity += raw_bytes(program.results.data(), program.results.size());
  identity += raw_bytes(program.instructions.data(), program.instructions.size());
  return identity;
}

}  // namespace

std::shared_ptr<const ProgramCache::Entry> ProgramCache::find(const Loop& loop,
                                                              const LoopOperands& inputs,
                                                              const LoopOperands& outputs) {
  Operands operands{};
  std::transform(inputs.begin(), inputs.end(), operands.begin(), operand_code);
  std::transform(outputs.begin(), outputs.end(), operands.begin() + max_loop_operands,
                 operand_code);
  const Key key{reinterpret_cast<std::uintptr_t>(loop.trace), loop.name, loop.dtype, operands};

  std::unique_lock lock(mutex_);
  const auto found = entries_.find(key);
  if (found != entries_.end() &&
      std::equal(found->second->attributes.begin(), found->second->attributes.end(),
                 loop.attributes.begin(), same_attribute)) {
    return found->second;
  }
  lock.unlock();

  const Running running(loop.op);
  Entry entry{trace_loop(first_output(outputs).host(), loop, inputs, outputs)};
  for (const tl_value& value : loop.attributes) entry.attributes.push_back(Value::from_abi(value));
  const Program& program = entry.program;
  std::string identity = identity_of(raw_bytes(&loop.name, 1), program);

  lock.lock();
  if (!ids_.contains(identity) && loop.function != nullptr) {
    lock.unlock();
    check_trace(Runtime::of(first_output(outputs).host()), program, loop, inputs, outputs);
    lock.lock();
  }
  entry.id = ids_.try_emplace(std::move(identity), ids_.size() + 1).first->second;
  return entries_[key] = std::make_shared<const Entry>(std::move(entry));
}

std::uint64_t ProgramCache::id_of(const std::string& name, const Program& program) {
  std::string identity = "fused " + identity_of(name, program);
  const std::lock_guard lock(mutex_);
  return ids_.try_emplace(std::move(identity), ids_.size() + 1).first->second;
}

void ProgramCache::run(const Accelerator& accelerator, const Loop& loop, const LoopOperands& inputs,
                       const LoopOperands& outputs) {
  const std::shared_ptr<const Entry> entry = find(loop, inputs, outputs);
  const Program& program = entry->program;

  boost::container::small_vector<tl_constant, 16> constants;
  program.bind_constants(inputs, constants);
  boost::container::static_vector<tl_tensor*, max_loop_operands> read;
  for (const std::int32_t operand : program.input_operands) {
    read.push_back(with_elements(*inputs[operand].tensor));
  }
  boost::container::static_vector<tl_tensor*, max_loop_operands> written;
  for (const LoopOperand& output : outputs) {
    if (output.tensor != nullptr) written.push_back(with_elements(*output.tensor));
  }
  launch(accelerator, program, entry->id, loop.name, {constants.data(), constants.size()},
         {read.data(), read.size()}, {written.data(), written.size()});
}

void launch(const Accelerator& accelerator, const Program& program, std::uint64_t id,
            const char* name, std::span<const tl_constant> constants,
            std::span<tl_tensor* const> inputs, std::span<tl_tensor* const> outputs) {
  const tl_program raw{.size = sizeof(tl_program),
                       .instruction_count = static_cast<std::int32_t>(program.instructions.size()),
                       .id = id,
                       .name = name,
                       .instructions = program.instructions.data(),
                       .constants = constants.data(),
                       .results = program.results.data(),
                       .constant_count = static_cast<std::int32_t>(constants.size()),
                       .input_count = static_cast<std::int32_t>(inputs.size()),
                       .output_count = static_cast<std::int32_t>(outputs.size())};
  accelerator.call(accelerator.def.run, &raw, inputs.data(), outputs.data());
}

}  // namespace tl::core
