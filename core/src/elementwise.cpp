#include "elementwise.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "callback.hpp"
#include "conversion.hpp"
#include "runtime.hpp"
#include "tl/parallel.hpp"
#include "walk.hpp"

namespace tl::core {
namespace {

// Tiles are sized so that the scratch, and what a backward loop reads twice, stay in the L1 cache.
constexpr std::int64_t scratch_bytes = 24 << 10;
constexpr std::int64_t longest_tile = 2048;
constexpr std::int64_t tile_multiple = 64;

/// How one operand gets between its tensor and the loop.
struct Route {
  std::optional<Walk> walk;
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
  }

  void operator()(std::int64_t begin, std::int64_t end) const {
    alignas(64) std::array<std::byte, scratch_bytes> scratch;
    const auto slot = [&](std::int64_t at) { return scratch.data() + at * tile_; };
    std::array<const void*, max_loop_operands> in{};
    std::array<void*, max_loop_operands> out{};
    tl_loop call{sizeof(tl_loop), host_,     loop_.state, loop_.attributes.data(), 0,
                 in.data(),       out.data()};

    for (std::int64_t at = begin; at < end; at += tile_) {
      call.count = std::min(tile_, end - at);
      for (std::size_t i = 0; i < inputs_.size(); ++i) {
        const Route& route = inputs_[i];
        if (!route.walk || (at != begin && route.walk->is_constant())) continue;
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
    route.walk.emplace(*operand.tensor, shape);
    if (!route.walk->is_dense()) route.gathered_at = std::exchange(used_, used_ + size_of(stored));
    if (stored == operand.dtype) return;
    route.convert =
        is_input ? find_converter(stored, operand.dtype) : find_converter(operand.dtype, stored);
    route.converted_at = std::exchange(used_, used_ + size_of(operand.dtype));
  }

  const tl_host* host_;
  const Loop& loop_;
  boost::container::static_vector<Route, max_loop_operands> inputs_;
  boost::container::static_vector<Route, max_loop_operands> outputs_;
  std::int64_t used_ = 0;
  std::int64_t tile_ = longest_tile;
};

}  // namespace

void run_loop(Runtime& runtime, const Accelerator* accelerator, const Loop& loop, Dims shape,
              const LoopOperands& inputs, const LoopOperands& outputs) {
  const std::int64_t count = element_count(shape);
  if (count == 0) return;
  if (accelerator != nullptr) return runtime.programs.run(*accelerator, loop, inputs, outputs);
  runtime.pool.parallel_for(count, parallel_grain,
                            TiledLoop(runtime, loop, shape, inputs, outputs));
}

}  // namespace tl::core
