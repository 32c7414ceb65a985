#include "engine/tile_program.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "engine/builtins.hpp"
#include "engine/transpose.hpp"
#include "tl/prefetch.hpp"

namespace tl::core {

[[gnu::flatten]] TileProgram::TileProgram(Executor& executor, const Host& host, Dims shape,
                                          std::span<const Launch> launches,
                                          std::span<const LoopOperand> exported)
    : executor_(executor),
      host_(host),
      shape_(shape),
      is_fused_(launches.size() > 1 || !exported.empty()) {
  for (const Launch& launch : launches) add_launch(launch);
  for (const LoopOperand& value : exported) {
    exported_.push_back(use_register({.id = value.id, .dtype = value.stored}));
    registers_[exported_.back()].needs_scratch = false;
  }
  share_scratch();
  choose_tile();
}

std::uint16_t TileProgram::add_register(const Register& added) {
  Register& kept = registers_.emplace_back(added);
  kept.first_use = kept.last_use = launches_added_;
  return static_cast<std::uint16_t>(registers_.size() - 1);
}

std::uint16_t TileProgram::use_register(const Register& like) {
  auto index = static_cast<std::uint16_t>(registers_.size() - 1);
  const auto value = [](const Register& of) { return std::tie(of.tensor, of.id, of.dtype); };
  while (index != 0 && value(registers_[index]) != value(like)) --index;
  registers_[index].last_use = launches_added_;
  return index;
}

std::uint16_t TileProgram::load(Register value) {
  const StridedElements& elements = tensors_.back();
  value.needs_scratch = !elements.is_dense();
  value.period = elements.period() <= longest_tile ? elements.period() : 0;
  if (elements.is_dense()) streams_.emplace_back(elements.at(0), size_of(value.dtype));
  const std::uint16_t index = add_register(value);
  instructions_.push_back({Load{tensors_.size() - 1}, {}, {index}});
  return index;
}

std::uint16_t TileProgram::read(const LoopOperand& input) {
  if (input.is_absent()) return 0;
  const bool is_recipe = input.tensor->state == State::recipe;
  Register value{is_recipe ? nullptr : input.tensor, is_recipe ? input.id : 0, input.stored};
  std::uint16_t stored = use_register(value);
  if (stored == 0) {
    Block* source = input.tensor;
    if (is_worth_transposing(*source))
      source = &block(copies_.emplace_back(duplicate(executor_, source->share())));
    tensors_.emplace_back(*source, shape_);
    stored = load(value);
  }
  if (input.computed == input.stored) return stored;
  value.dtype = input.computed;
  value.period = registers_[stored].period;
  if (const std::uint16_t known = use_register(value)) return known;
  const std::uint16_t index = add_register(value);
  instructions_.push_back({find_converter(input.stored, input.computed, set_), {stored}, {index}});
  return index;
}

void TileProgram::add_launch(const Launch& launch) {
  Instruction call{&launch};
  for (std::size_t i = 0; i < launch.inputs.size(); ++i) call.reads[i] = read(launch.inputs[i]);
  SmallVector<Instruction, 2> afterwards;
  for (std::size_t i = 0; const LoopOperand& output : launch.outputs) {
    std::uint16_t& written = call.writes[i++];
    if (output.is_absent()) continue;
    const Register value{.id = output.id, .dtype = output.stored};
    const bool is_in_place =
        output.tensor != nullptr && tensors_.emplace_back(*output.tensor, shape_).is_dense();
    const std::uint16_t stored = written = is_in_place ? load(value) : add_register(value);
    const auto convert = [&] { return find_converter(output.computed, output.stored, set_); };
    if (launch.loop.is_copy()) {
      call.action = convert();
    } else if (output.computed != output.stored) {
      // A half type's value is rounded after each loop, or fusion would change its bits.
      written = add_register({.dtype = output.computed});
      afterwards.push_back({convert(), {written}, {stored}});
    }
    if (output.tensor != nullptr && !is_in_place)
      afterwards.push_back({Store{tensors_.size() - 1}, {stored}});
  }
  instructions_.push_back(call);
  for (const Instruction& instruction : afterwards) instructions_.push_back(instruction);
  ++launches_added_;
}

/// A register takes over the scratch of one whose last use is past. One that repeats keeps its own.
void TileProgram::share_scratch() {
  SmallVector<const Register*, 24> holders;
  for (Register& next : registers_) {
    if (!next.needs_scratch) continue;
    const auto freed = std::ranges::find_if(holders, [&](const Register* holder) {
      return holder->last_use < next.first_use && size_of(holder->dtype) == size_of(next.dtype);
    });
    if (freed != holders.end() && next.period == 0) {
      next.offset = std::exchange(*freed, &next)->offset;
      continue;
    }
    next.offset = std::exchange(scratch_width_, scratch_width_ + size_of(next.dtype));
    if (next.period == 0 && is_fused_) holders.push_back(&next);
  }
}

void TileProgram::choose_tile() {
  constexpr std::int64_t widest_vector = 64;
  constexpr std::int64_t shortest_tile = 256;  // below this, the calls cost more than the L2 cache
  tile_ = divide_up(element_count(shape_), widest_vector) * widest_vector;
  // A single loop with a single output reads everything once, and so gains nothing from tiles.
  const Registers& last = instructions_.back().writes;
  if (!is_fused_ && scratch_width_ == 0 && std::ranges::count(last, 0) + 1 == std::ssize(last))
    return;
  const std::int64_t vectors =
      cached_bytes / widest_vector / std::max<std::int64_t>(scratch_width_, 1);
  tile_ = std::min(tile_, std::clamp(vectors * widest_vector, shortest_tile, longest_tile));
  // If a tile is a whole number of periods, a broadcast operand is gathered only once.
  for (const Register& next : registers_) {
    const std::int64_t unit = next.period > 1 ? std::lcm(next.period, widest_vector) : 0;
    if (unit != 0 && unit <= tile_) tile_ = tile_ / unit * unit;
  }
}

TileProgram::Worker::Worker(const TileProgram& program)
    : program_(program), tiles_(program.registers_.size()) {
  const auto bytes = static_cast<std::size_t>(program.scratch_width_ * program.tile_);
  std::size_t space = bytes + cache_line;
  memory_.resize(space, boost::container::default_init);
  void* first = memory_.data();
  scratch_ = static_cast<std::byte*>(std::align(cache_line, bytes, first, space));
  for (std::size_t i = 1; i < tiles_.size(); ++i) tiles_[i].data = scratch_of(i);
}

inline void TileProgram::Worker::execute(const Instruction& instruction, std::int64_t at,
                                         std::int64_t count) {
  const auto& [action, reads, writes] = instruction;
  Tile& written = tiles_[writes[0]];
  if (const std::int64_t period = program_.registers_[writes[0]].period; period != 0) {
    const std::int64_t phase = period == 1 ? 0 : at % period;
    if (written.phase == phase && written.count >= count) return;
    written = {written.data, phase, count};
  }
  if (const auto* load = std::get_if<Load>(&action)) {
    written.data = program_.tensors_[load->tensor].read(at, count, scratch_of(writes[0]));
  } else if (const auto* store = std::get_if<Store>(&action)) {
    program_.tensors_[store->tensor].scatter(at, count, tiles_[reads[0]].data);
  } else if (const auto* convert = std::get_if<Converter>(&action)) {
    (*convert)(tiles_[reads[0]].data, written.data, count);
  } else {
    std::array<void*, max_loop_operands> inputs;
    std::array<void*, max_loop_operands> outputs;
    const Launch& launch = *std::get<const Launch*>(action);
    for (std::size_t i = 0; i < launch.inputs.size(); ++i) inputs[i] = tiles_[reads[i]].data;
    for (std::size_t i = 0; i < launch.outputs.size(); ++i) outputs[i] = tiles_[writes[i]].data;
    launch.attributing_errors(
        [&] { launch.loop.call(&program_.host_, count, inputs.data(), outputs.data()); });
  }
}

[[gnu::flatten]] void TileProgram::Worker::run(std::int64_t begin, std::int64_t end,
                                               std::span<std::byte* const> buffers,
                                               std::int64_t offset) {
  const std::int64_t tile = program_.tile_;
  const std::int64_t share = divide_up(tile / 16, std::ssize(program_.instructions_)) * 16;
  for (std::int64_t at = begin; at < end; at += tile) {
    const std::int64_t count = std::min(tile, end - at);
    const auto place = [&](std::size_t i) {
      const std::int64_t size = size_of(program_.registers_[program_.exported_[i]].dtype);
      return std::span(buffers[i] + (offset + at - begin) * size, count * size);
    };
    for (std::size_t i = 0; i < buffers.size(); ++i)
      tiles_[program_.exported_[i]].data = place(i).data();
    // In a fused pass only the first and last loops touch memory, so the processor's own
    // prefetching would stop in between. So each instruction prefetches part of the next tile.
    std::int64_t ahead = at + count;
    const std::int64_t next_end = program_.is_fused_ ? std::min(end, ahead + tile) : ahead;
    for (const Instruction& instruction : program_.instructions_) {
      execute(instruction, at, count);
      if (ahead >= next_end) continue;
      for (const auto& [first, size] : program_.streams_)
        detail::prefetch<detail::CacheLevel::second>(first + ahead * size,
                                                     std::min(share, next_end - ahead) * size);
      ahead += share;
    }
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      // The value went elsewhere if it is also stored, or is exported twice.
      const void* value = tiles_[program_.exported_[i]].data;
      if (value != place(i).data()) std::memcpy(place(i).data(), value, place(i).size());
    }
  }
}

}  // namespace tl::core
