#include "engine/device_program.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "base/per_thread.hpp"

namespace tl::core {
namespace {

using Operands = std::span<const LoopOperand>;

template <class T>
std::string_view raw_bytes(const T* first, std::size_t count) {
  return {reinterpret_cast<const char*>(first), count * sizeof(T)};
}

/// Attributes are compared by their bits, since -0 is not 0 to a formula.
std::string_view bits_of(const tl_value& value) {
  if (value.type == TL_VALUE_STRING) return raw_bytes(value.as.text, value.count);
  if (value.type == TL_VALUE_INTS) return raw_bytes(value.as.integers, value.count);
  if (value.type == TL_VALUE_FLOATS) return raw_bytes(value.as.reals, value.count);
  return raw_bytes(&value.as.integer, value.type != TL_VALUE_NONE ? 1 : 0);
}

/// A program as a device gets it: with nothing unused, and with a constant in place of each input
/// that is a number on the CPU.
class DeviceProgram {
 public:
  /// `source` numbers its inputs as they lie in `operands`.
  DeviceProgram(const Program& source, std::span<const std::int32_t> results, Operands operands,
                std::string_view owner) {
    const auto read = [&](DType dtype, std::int32_t input) {
      if (operands[input].tensor->accelerator == nullptr) {
        numbers_.emplace_back(program_.constants.size(), input);
        return program_.add_constant(dtype, {});
      }
      inputs_.push_back(input);
      return program_.add_input(dtype, static_cast<std::int32_t>(inputs_.size() - 1));
    };
    program_.results = program_.inline_program(source, results, read);
    identity_ = fmt::format("{} {} {}", owner, program_.results,
                            raw_bytes(program_.instructions.data(), program_.instructions.size()));
  }

  /// Gives it the id of any earlier program that differs only in its constants. `previous` is a
  /// likely one, which spares the lock. If there is none, `check` runs first.
  void find_id(Host& host, const DeviceProgram* previous, const std::function<void()>& check) {
    if (previous != nullptr && previous->identity_ == identity_) return void(id_ = previous->id_);
    std::unique_lock lock(host.program_ids_mutex);
    if (check && !host.program_ids.contains(identity_)) {
      lock.unlock();
      check();
      lock.lock();
    }
    id_ = host.program_ids.try_emplace(identity_, host.program_ids.size() + 1).first->second;
  }

  void run(const Accelerator& device, const char* name, Operands operands,
           std::span<tl_tensor* const> outputs) const {
    SmallVector<tl_constant, 16> constants(program_.constants.begin(), program_.constants.end());
    for (const auto& [constant, input] : numbers_) {
      const LoopOperand& number = operands[input];
      std::memcpy(&constants[constant], tl_data(number.tensor), size_of(number.stored));
    }
    SmallVector<tl_tensor*, max_loop_operands> inputs;
    for (const std::int32_t input : inputs_) inputs.push_back(operands[input].tensor);
    const tl_program raw{
        .size = sizeof(tl_program),
        .instruction_count = static_cast<std::int32_t>(program_.instructions.size()),
        .id = id_,
        .name = name,
        .instructions = program_.instructions.data(),
        .constants = constants.data(),
        .results = program_.results.data(),
        .constant_count = static_cast<std::int32_t>(constants.size()),
        .input_count = static_cast<std::int32_t>(inputs.size()),
        .output_count = static_cast<std::int32_t>(outputs.size())};
    device.call(device.def.run, &raw, inputs.data(), outputs.data());
  }

 private:
  Program program_;
  std::vector<std::int32_t> inputs_;                           // the operand behind each input
  std::vector<std::pair<std::size_t, std::int32_t>> numbers_;  // a constant, and its operand
  std::string identity_;
  std::uint64_t id_ = 0;
};

/// The program reads and writes its operands in their stored dtypes.
Program trace(const Host& host, const Launch& launch) {
  ProgramBuilder builder(&host);
  Program::Values inputs(launch.inputs.size(), -1);
  for (std::int32_t i = 0; i < std::ssize(inputs); ++i) {
    const auto& [tensor, id, stored, computed] = launch.inputs[i];
    if (id != 0) inputs[i] = builder.add_cast(computed, builder.program.add_input(stored, i));
  }
  std::vector<std::uint8_t> wanted;
  for (const LoopOperand& output : launch.outputs) wanted.push_back(output.is_absent() ? 0 : 1);
  Program::Values outputs(wanted.size(), -1);
  builder.dtype = static_cast<tl_dtype>(launch.loop.dtype);
  builder.state = launch.loop.state();
  builder.attributes = launch.loop.values();
  builder.inputs = inputs.data();
  builder.wanted = wanted.data();
  builder.outputs = outputs.data();
  const Running running(launch.loop.op);
  call_plugin(launch.loop.trace, static_cast<tl_trace*>(&builder));

  Program::Values results;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (wanted[i] == 0) continue;
    const auto [made, expected] =
        std::pair(builder.program.dtype_at(outputs[i]), launch.outputs[i].computed);
    if (made != expected)
      fail(ErrorKind::plugin, "its trace gives ", made, " for an output of ", expected);
    results.push_back(builder.add_cast(launch.outputs[i].stored, outputs[i]));
  }
  Program pruned;
  pruned.results = pruned.inline_program(builder.program, results,
                                         std::bind_front(&Program::add_input, &pruned));
  return pruned;
}

struct Traced {
  Program program;
  DeviceProgram alone;  ///< for when the loop is not fused
  std::shared_ptr<const AttributeValues> attributes;
};

/// Each thread keeps the latest trace of a loop for each set of operand dtypes.
std::shared_ptr<const Traced> traced(Host& host, const Launch& launch) {
  // For each operand: whether it is present, whether it is a number, and its two dtypes.
  using Kinds = std::array<std::tuple<bool, bool, DType, DType>, 2 * max_loop_operands>;
  const auto kind_of = [](const LoopOperand& operand) {
    const bool is_number = operand.tensor != nullptr && operand.tensor->accelerator == nullptr;
    return std::tuple(!operand.is_absent(), is_number, operand.stored, operand.computed);
  };
  const Loop& loop = launch.loop;
  using Key = std::tuple<std::uint64_t, const void*, std::uintptr_t, DType, Kinds>;
  Key key{host.serial, loop.name, reinterpret_cast<std::uintptr_t>(loop.trace), loop.dtype, {}};
  std::ranges::transform(launch.inputs, std::get<Kinds>(key).begin(), kind_of);
  std::ranges::transform(launch.outputs, &std::get<Kinds>(key)[max_loop_operands], kind_of);
  auto& cache = thread_cache<std::map<Key, std::shared_ptr<const Traced>>>();
  std::shared_ptr<const Traced> previous = cache[key];
  const auto is_same = [](const tl_value& a, const tl_value& b) {
    return a.type == b.type && bits_of(a) == bits_of(b);
  };
  if (previous && (previous->attributes.get() == loop.attributes ||
                   std::ranges::equal(previous->attributes->raw, loop.attributes->raw, is_same)))
    return previous;

  Program program = trace(host, launch);
  DeviceProgram alone(program, program.results, {launch.inputs.data(), launch.inputs.size()},
                      fmt::to_string(fmt::ptr(loop.name)));
  alone.find_id(host, previous ? &previous->alone : nullptr, [&] {
    if (loop.function != nullptr) check_trace(host, program, launch);
  });
  const auto attributes = loop.op != nullptr ? loop.attributes->shared_from_this() : nullptr;
  return cache[key] = std::make_shared<Traced>(std::move(program), std::move(alone), attributes);
}

void run_fused(Place place, std::span<const Launch> launches, const char* name) {
  Program whole;
  std::vector<LoopOperand> operands;  // each tensor in memory, once
  std::unordered_map<const Block*, std::int32_t> loaded;
  std::unordered_map<std::uint64_t, std::int32_t> computed;
  std::vector<tl_tensor*> stored;
  for (const Launch& launch : launches) {
    const auto value_of = [&](DType dtype, std::int32_t position) {
      const LoopOperand& input = launch.inputs[position];
      if (input.tensor->state == State::recipe) return computed.at(input.id);
      const auto [known, is_new] = loaded.try_emplace(input.tensor);
      if (!is_new) return known->second;
      input.tensor->elements();  // refuses a meta tensor
      operands.push_back(input);
      return known->second = whole.add_input(dtype, static_cast<std::int32_t>(operands.size() - 1));
    };
    const auto part = launch.attributing_errors([&] { return traced(*place.host, launch); });
    const Program::Values results =
        whole.inline_program(part->program, part->program.results, value_of);
    for (auto result = results.begin(); const LoopOperand& output : launch.outputs) {
      if (!output.is_absent()) computed[output.id] = *result++;
      if (output.tensor == nullptr) continue;
      stored.push_back(output.tensor);
      whole.results.push_back(computed[output.id]);
    }
  }
  for (std::size_t first = 0; first < stored.size(); first += TL_MAX_LOOP_INPUTS) {
    const std::size_t count = std::min<std::size_t>(stored.size() - first, TL_MAX_LOOP_INPUTS);
    DeviceProgram batch(whole, std::span(whole.results).subspan(first, count), operands, name);
    batch.find_id(*place.host, nullptr, nullptr);
    batch.run(*place.accelerator, name, operands, std::span(stored).subspan(first, count));
  }
}

}  // namespace

void run_on_device(Place place, std::span<const Launch> launches, const char* name) {
  const Launch& only = launches[0];
  if (only.label) return run_fused(place, launches, name);
  SmallVector<tl_tensor*, max_loop_operands> outputs;
  for (const LoopOperand& output : only.outputs) {
    if (!output.is_absent()) outputs.push_back(output.tensor);
  }
  const Running running(only.loop.op);
  const Operands inputs(only.inputs.data(), only.inputs.size());
  traced(*place.host, only)->alone.run(*place.accelerator, name, inputs, outputs);
}

}  // namespace tl::core
