#include "tile_program.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "../allocator.hpp"
#include "../callback.hpp"
#include "../runtime.hpp"
#include "../transpose.hpp"
#include "tl/prefetch.hpp"

namespace tl::core {
namespace {

constexpr std::int64_t cached_bytes = 24 << 10;
/// Below this the calls cost more than falling back on the L2 cache does.
constexpr std::int64_t shortest_fused_tile = 256;
constexpr std::int64_t longest_fused_tile = 2048;

}  // namespace

TileProgram::TileProgram(const tl_host* host, Dims shape, const Steps& steps,
                         std::span<const Store> stores, std::span<const Recipe* const> exported)
    : host_(host), shape_(shape) {
  for (const Step* step : steps) add_step(*step, stores);
  for (const Recipe* value : exported) {
    registers_[exported_.emplace_back(known_.at({value, value->stored}))].needs_scratch = false;
  }
  share_scratch();
  const std::int64_t fitting = cached_bytes / std::max<std::int64_t>(scratch_width_, 1);
  tile_ = std::min(std::clamp(fitting / 64 * 64, shortest_fused_tile, longest_fused_tile),
                   divide_up(element_count(shape), 64) * 64);
  for (const Walk& walk : walks_) tile_ = walk.fit_tile(tile_);
  for (const Instruction& instruction : each_tile_) {
    const auto* walk = std::get_if<const Walk*>(&instruction.action);
    if (walk != nullptr) registers_[instruction.writes[0]].repeats &= (*walk)->repeats_every(tile_);
  }
}

std::size_t TileProgram::add_register(DType dtype, bool is_constant) {
  registers_.push_back({.element_size = size_of(dtype), .is_constant = is_constant});
  return registers_.size() - 1;
}

void TileProgram::emit(Instruction instruction) {
  for (const Registers* used : {&instruction.reads, &instruction.writes}) {
    for (const std::size_t index : *used) registers_[index].last_use = each_tile_.size();
  }
  const bool is_constant = registers_[instruction.writes[0]].is_constant;
  (is_constant ? once_ : each_tile_).push_back(std::move(instruction));
}

std::size_t TileProgram::locate(const Tensor& tensor) {
  const Walk& walk = walks_.emplace_back(sources_.emplace_back(straightened(tensor)), shape_);
  const std::size_t index = add_register(tensor.dtype(), walk.is_constant());
  registers_[index].needs_scratch = !walk.is_dense();
  registers_[index].repeats = walk.period() != 0 && walk.period() <= longest_fused_tile;
  if (walk.is_dense()) streams_.emplace_back(walk.adjacent(0, 1), size_of(tensor.dtype()));
  emit({&walk, {}, {index}});
  return index;
}

std::size_t TileProgram::read(const Step::Input& input) {
  const auto& [tensor, dtype] = input;
  if (!tensor.defined()) return 0;
  const void* value = recipe_of(tensor);
  if (value == nullptr) value = tensor.handle();
  std::size_t& stored = known_[{value, tensor.dtype()}];
  if (stored == 0) stored = locate(tensor);
  std::size_t& converted = known_[{value, dtype}];
  if (converted == 0) {
    converted = add_register(dtype, registers_[stored].is_constant);
    emit(
        {find_converter(tensor.dtype(), dtype, instruction_set_of(tensor)), {stored}, {converted}});
  }
  return converted;
}

void TileProgram::add_step(const Step& step, std::span<const Store> stores) {
  Instruction call{&step};
  for (const Step::Input& input : step.inputs) call.reads.push_back(read(input));

  // A half type's value is rounded after each step, or fusion would change its bits.
  boost::container::static_vector<Instruction, max_loop_operands> conversions;
  for (const std::optional<Recipe>& output : step.outputs) {
    call.writes.push_back(0);
    if (!output) continue;
    const auto store = std::ranges::find(stores, &*output, &Store::value);
    const std::size_t stored =
        store != stores.end() ? locate(store->target) : add_register(output->stored, false);
    known_[{&*output, output->stored}] = call.writes.back() = stored;
    if (output->computed == output->stored) continue;
    call.writes.back() = add_register(output->computed, false);
    conversions.push_back(
        {find_converter(output->computed, output->stored, Runtime::of(host_).instruction_set),
         {call.writes.back()},
         {stored}});
  }
  emit(std::move(call));
  for (Instruction& conversion : conversions) emit(std::move(conversion));
}

/// A register takes over the scratch of one whose last use is past.
void TileProgram::share_scratch() {
  std::vector<const Register*> holders;
  const auto assign = [&](Register& next, std::size_t now) {
    const auto freed = std::ranges::find_if(holders, [&](const Register* holder) {
      return holder->last_use < now && holder->element_size == next.element_size;
    });
    if (freed != holders.end() && !next.repeats) {
      next.offset = std::exchange(*freed, &next)->offset;
      return;
    }
    next.offset = std::exchange(scratch_width_, scratch_width_ + next.element_size);
    if (!next.repeats && !next.is_constant) holders.push_back(&next);
  };
  for (const Instruction& instruction : once_) assign(registers_[instruction.writes[0]], 0);
  for (std::size_t now = 0; now < each_tile_.size(); ++now) {
    for (const std::size_t index : each_tile_[now].writes) {
      if (registers_[index].needs_scratch) assign(registers_[index], now);
    }
  }
}

void TileProgram::execute(const Instruction& instruction, Worker& worker) const {
  std::vector<std::byte*>& tiles = worker.tiles_;
  if (const auto* walk = std::get_if<const Walk*>(&instruction.action)) {
    const std::size_t index = instruction.writes[0];
    if (registers_[index].repeats && worker.at_ != worker.begin_) return;
    std::byte* scratch = worker.scratch_ + registers_[index].offset * tile_;
    const void* tile = (*walk)->read(worker.at_, worker.count_, scratch);
    tiles[index] = static_cast<std::byte*>(const_cast<void*>(tile));
    return;
  }
  if (const auto* convert = std::get_if<Converter>(&instruction.action)) {
    return (*convert)(tiles[instruction.reads[0]], tiles[instruction.writes[0]], worker.count_);
  }

  const Step& step = *std::get<const Step*>(instruction.action);
  std::array<const void*, max_loop_operands> in;
  std::array<void*, max_loop_operands> out;
  const auto tile_of = [&](std::size_t index) { return tiles[index]; };
  std::ranges::transform(instruction.reads, in.begin(), tile_of);
  std::ranges::transform(instruction.writes, out.begin(), tile_of);
  const tl_loop call{sizeof(tl_loop), host_,     step.loop.state, step.loop.attributes.data(),
                     worker.count_,   in.data(), out.data()};
  try {
    const Running running(step.loop.op);
    call_plugin(step.loop.function, &call);
  } catch (const Error& error) {
    throw StepError(step, error);
  }
}

TileProgram::Worker::Worker(const TileProgram& program)
    : program_(program), count_(std::min(program.tile_, element_count(program.shape_))) {
  const auto bytes = static_cast<std::size_t>(program.scratch_width_ * program.tile_);
  std::size_t space = bytes + cache_line;
  memory_ = std::make_unique_for_overwrite<std::byte[]>(space);
  void* first = memory_.get();
  scratch_ = static_cast<std::byte*>(std::align(cache_line, bytes, first, space));

  tiles_.reserve(program.registers_.size());
  for (const Register& next : program.registers_) {
    tiles_.push_back(next.needs_scratch ? scratch_ + next.offset * program.tile_ : nullptr);
  }
  for (const Instruction& instruction : program.once_) program.execute(instruction, *this);
}

/// Only a tile's first and last steps touch memory, so the processor's own prefetching would stop
/// in between. Each step asks for a share of the next tile.
void TileProgram::Worker::prefetch(std::int64_t begin, std::int64_t end) const {
  for (const auto& [first, size] : program_.streams_) {
    detail::prefetch<detail::CacheLevel::second>(first + begin * size, (end - begin) * size);
  }
}

void TileProgram::Worker::run(std::int64_t begin, std::int64_t end,
                              std::span<std::byte* const> buffers, std::int64_t offset) {
  const std::int64_t share = divide_up(program_.tile_ / 16, std::ssize(program_.each_tile_)) * 16;
  for (at_ = begin_ = begin; at_ < end; at_ += count_) {
    count_ = std::min(program_.tile_, end - at_);
    const auto place = [&](std::size_t i) {
      const std::int64_t size = program_.registers_[program_.exported_[i]].element_size;
      return std::span(buffers[i] + (offset + at_ - begin) * size, count_ * size);
    };
    for (std::size_t i = 0; i < buffers.size(); ++i)
      tiles_[program_.exported_[i]] = place(i).data();
    std::int64_t ahead = at_ + count_;
    const std::int64_t next_end = std::min(end, ahead + program_.tile_);
    for (const Instruction& instruction : program_.each_tile_) {
      program_.execute(instruction, *this);
      prefetch(ahead, std::min(next_end, ahead + share));
      ahead += share;
    }
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      // It went elsewhere if it is also stored, or is exported twice.
      const std::byte* tile = tiles_[program_.exported_[i]];
      if (tile != place(i).data()) std::memcpy(place(i).data(), tile, place(i).size());
    }
  }
}

}  // namespace tl::core
