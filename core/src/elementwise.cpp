#include "elementwise.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "callback.hpp"
#include "conversion.hpp"
#include "runtime.hpp"
#include "tl/parallel.hpp"
#include "transpose.hpp"
#include "walk.hpp"

namespace tl::core {
namespace {

// Tiles are sized so that the scratch, and what a backward loop reads twice, stay in the L1 cache.
constexpr std::int64_t scratch_bytes = 24 << 10;
constexpr std::int64_t longest_tile = 2048;
constexpr std::int64_t tile_multiple = 64;

/// How one operand gets between its tensor and the loop.
struct Route {
  Tensor source;
  std::optional<Walk> walk;
  bool repeats = false;  // from one tile to the next
  Converter convert = nullptr;
  // Where in the scratch its tiles lie, in bytes for each element of a tile.
  std::int64_t gathered_at = 0;
  std::int64_t converted_at = 0;
};

class TiledLoop {
 public:
  TiledLoop(const Runtime& runtime, const Loop& loop, Dims shape, const LoopOperands& inputs,
            const LoopOperands& outputs)
      : host_(&runtime), loop_(loop) {
    for (const LoopOperand& input : inputs) plan(inputs_.emplace_back(), input, shape, true);
    for (const LoopOperand& output : outputs) plan(outputs_.emplace_back(), output, shape, false);
    if (used_ != 0) tile_ = std::min(tile_, scratch_bytes / used_ / tile_multiple * tile_multiple);
    slot_length_ = tile_;
    for (const Route& route : inputs_) tile_ = route.walk ? route.walk->fit_tile(tile_) : tile_;
    for (Route& route : inputs_) route.repeats = route.walk && route.walk->repeats_every(tile_);
    const bool reads_once =
        std::ranges::count(outputs, nullptr, &LoopOperand::tensor) + 1 == std::ssize(outputs);
    if (used_ == 0 && reads_once) tile_ = element_count(shape);
  }

  void operator()(std::int64_t begin, std::int64_t end) const {
    const Running running(loop_.op);
    alignas(64) std::array<std::byte, scratch_bytes> scratch;
    const auto slot = [&](std::int64_t at) { return scratch.data() + at * slot_length_; };
    std::array<const void*, max_loop_operands> in{};
    std::array<void*, max_loop_operands> out{};
    tl_loop call{sizeof(tl_loop), host_,     loop_.state, loop_.attributes.data(), 0,
                 in.data(),       out.data()};

    for (std::int64_t at = begin; at < end; at += tile_) {
      call.count = std::min(tile_, end - at);
      for (std::size_t i = 0; i < inputs_.size(); ++i) {
        const Route& route = inputs_[i];
        if (!route.walk || (at != begin && route.repeats)) continue;
        in[i] = route.walk->read(at, call.count, slot(route.gathered_at));
        if (route.convert == nullptr) continue;
        route.convert(in[i], slot(route.converted_at), call.count);
        in[i] = slot(route.converted_at);
      }
      for (std::size_t i = 0; i < outputs_.size(); ++i) {
        const Route& route = outputs_[i];
        if (!route.walk) continue;
        out[i] = route.convert ? slot(route.converted_at) : route.walk->adjacent(at, call.count);
      }
      call_plugin(loop_.function, &call);
      for (std::size_t i = 0; i < outputs_.size(); ++i) {
        const Route& route = outputs_[i];
        if (!route.walk || route.convert == nullptr) continue;
        route.convert(out[i], route.walk->adjacent(at, call.count), call.count);
      }
    }
  }

 private:
  void plan(Route& route, const LoopOperand& operand, Dims shape, bool is_input) {
    if (operand.tensor == nullptr) return;
    const DType stored = operand.tensor->dtype();
    route.source = straightened(*operand.tensor);
    route.walk.emplace(route.source, shape);
    if (!route.walk->is_dense()) route.gathered_at = std::exchange(used_, used_ + size_of(stored));
    if (stored == operand.dtype) return;
    const InstructionSet set = Runtime::of(host_).instruction_set;
    route.convert = is_input ? find_converter(stored, operand.dtype, set)
                             : find_converter(operand.dtype, stored, set);
    route.converted_at = std::exchange(used_, used_ + size_of(operand.dtype));
  }

  const tl_host* host_;
  const Loop& loop_;
  boost::container::static_vector<Route, max_loop_operands> inputs_;
  boost::container::static_vector<Route, max_loop_operands> outputs_;
  std::int64_t used_ = 0;
  std::int64_t tile_ = longest_tile;
  std::int64_t slot_length_ = 0;
};

/// False if an operand must be gathered or converted.
bool run_in_place(const Runtime& runtime, const Loop& loop, std::int64_t count,
                  const LoopOperands& inputs, const LoopOperands& outputs) {
  constexpr std::int64_t most_repeated = 256;  // bytes
  alignas(64) std::array<std::array<std::byte, most_repeated>, max_loop_operands> repeated;
  const auto locate = [&](const LoopOperands& operands, auto& pointers) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const auto& [tensor, dtype] = operands[i];
      pointers[i] = tensor != nullptr ? const_cast<void*>(tensor->bytes()) : nullptr;
      if (tensor == nullptr) continue;
      if (tensor->dtype() != dtype || !tensor->is_contiguous()) return false;
      if (tensor->numel() == count) continue;
      const std::int64_t size = size_of(dtype);
      if (tensor->numel() != 1 || count * size > most_repeated) return false;
      visit_size(size, [&]<std::int64_t Size> {
        for (std::int64_t at = 0; at < count; ++at)
          std::memcpy(&repeated[i][at * Size], pointers[i], Size);
      });
      pointers[i] = repeated[i].data();
    }
    return true;
  };
  std::array<const void*, max_loop_operands> in;
  std::array<void*, max_loop_operands> out;
  if (!locate(inputs, in) || !locate(outputs, out)) return false;
  const tl_loop call{sizeof(tl_loop), &runtime,  loop.state, loop.attributes.data(),
                     count,           in.data(), out.data()};
  call_plugin(loop.function, &call);
  return true;
}

}  // namespace

void run_loop(Runtime& runtime, const Accelerator* accelerator, const Loop& loop, Dims shape,
              const LoopOperands& inputs, const LoopOperands& outputs) {
  const std::int64_t count = element_count(shape);
  if (count == 0) return;
  const Running running(loop.op);
  if (accelerator != nullptr) return runtime.programs.run(*accelerator, loop, inputs, outputs);
  if (count <= longest_tile && run_in_place(runtime, loop, count, inputs, outputs)) return;
  runtime.pool.parallel_for(count, parallel_grain,
                            TiledLoop(runtime, loop, shape, inputs, outputs));
}

}  // namespace tl::core
