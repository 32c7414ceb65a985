#include "engine/executor.hpp"

#include <algorithm>

#include "engine/builtins.hpp"
#include "engine/device_program.hpp"
#include "engine/short_path.hpp"
#include "engine/summation.hpp"
#include "engine/tile_program.hpp"
#include "engine/transpose.hpp"
#include "tl/shapes_only.hpp"

namespace tl::core {
namespace {

[[gnu::flatten]] bool run_if_small(const Launch& launch, const Block& result) {
  // A loop with several outputs reads its inputs again for each, so they should stay in the cache.
  ShortPath path(result, launch.outputs.size() == 1 ? parallel_grain : longest_tile);
  for (const LoopOperand& input : launch.inputs) {
    if (!path.add_input(input.tensor, input.computed)) return false;
  }
  for (const LoopOperand& output : launch.outputs) {
    if (!path.add_output(output.tensor, output.computed)) return false;
  }
  path.run(launch.loop, result.host);
  return true;
}

/// The same launch over views that have these axes of the result, in this order.
Launch with_axes(Launch launch, Dims axes, TensorList& views) {
  const Block& result = launch.result();
  for (LoopOperands* operands : {&launch.inputs, &launch.outputs}) {
    for (LoopOperand& operand : *operands) {
      if (operand.is_absent() || operand.tensor->place() != result.place()) continue;
      SmallShape shape;
      SmallShape strides;
      for (const std::int64_t axis : axes) {
        strides.push_back(broadcast_stride(operand.tensor->view, result.view.ndim - 1 - axis));
        shape.push_back(strides.back() != 0 ? result.view.shape[axis] : 1);
      }
      operand.tensor = &block(
          views.emplace_back(make_view(operand.tensor->share(), dims(shape), dims(strides), 0)));
    }
  }
  return launch;
}

/// A copy that needs no tiles in between: a device's own, a transposition, a gather or a scatter.
/// False for any other.
bool copy_directly(Block& target, Block& source) {
  const bool converts = source.dtype != target.dtype;
  if (const Accelerator* device = target.accelerator) {
    if (converts || source.accelerator == nullptr) return false;
    device->call(device->def.copy, &target, &source);
    return true;
  }
  if (copy_if_transposed(target, source)) return true;
  if (converts) return false;
  const StridedElements from(source, target.shape());
  const StridedElements to(target, target.shape());
  if (!to.is_dense() && !from.is_dense()) return false;
  target.registry->pool.parallel_for(tl_numel(&target), parallel_grain, [&](auto begin, auto end) {
    to.is_dense() ? from.gather(begin, end - begin, to.at(begin))
                  : to.scatter(begin, end - begin, from.at(begin));
  });
  return true;
}

}  // namespace

constinit EagerExecutor default_executor;
constinit ShapeExecutor shape_executor;

EagerExecutor::EagerExecutor(Place place, const CallOptions& options)
    : place_(place), options_(options) {
  if (place.accelerator == nullptr) {
    if (options.stream) fail(ErrorKind::device, "cpu has no streams");
  } else if (!place.accelerator->takes_call_options()) {
    fail(ErrorKind::device, place.device(), " cannot use a caller's stream or scratch memory");
  } else if (options.stream && options.scratch == nullptr) {
    fail(ErrorKind::argument, "a stream needs `scratch` too, as tl's memory is for its own stream");
  }
}

void EagerExecutor::submit(const Launch& launch) {
  Block& result = launch.result();
  if (!launch.loop.is_copy() && run_if_small(launch, result)) return;
  if (tl_numel(&result) == 0) return;
  // Loops run in the order of the result's memory, so operands that share it are one flat range.
  if (const MemoryOrder order(result.view); !std::ranges::is_sorted(order.axes())) {
    TensorList views;
    return submit(with_axes(launch, order.axes(), views));
  }
  for (const LoopOperands* operands : {&launch.inputs, &launch.outputs}) {
    for (const LoopOperand& operand : *operands) {
      if (!operand.is_absent()) operand.tensor->elements();  // forces it, or refuses a meta tensor
    }
  }
  if (launch.loop.is_copy() && copy_directly(result, *launch.inputs[0].tensor)) return;
  run_pass(*this, result.place(), result.shape(), {&launch, 1}, launch.loop.name);
}

void EagerExecutor::submit_sum(const Tensor& target, const Tensor& terms) {
  const Tensor dense = contiguous(*this, terms);
  const auto* first = static_cast<const std::byte*>(dense.device_bytes());
  if (const Accelerator* device = block(target).accelerator) {
    target.device_bytes();  // refuses a meta tensor
    return device->call(device->def.sum_to, target.handle(), dense.handle());
  }
  const Summation sum(terms, axes_summed(terms.shape(), target.shape()));
  const detail::Blocks& blocks = sum.blocks();
  parallel_for(terms.host(), blocks.count(), blocks.grain(), [&](auto begin, auto end) {
    const std::int64_t offset = blocks.at(begin).source * size_of(terms.dtype());
    sum.add(begin, end, first + offset, blocks.slab.inner);
  });
  sum.finish(target, 1);
}

void run_pass(Executor& executor, Place place, Dims shape, std::span<const Launch> launches,
              const char* name) {
  if (place.accelerator != nullptr) return run_on_device(place, launches, name);
  const TileProgram program(executor, *place.host, shape, launches);
  place.host->pool.parallel_for(element_count(shape), parallel_grain, [&](auto begin, auto end) {
    TileProgram::Worker(program).run(begin, end);
  });
}

}  // namespace tl::core

tl::ShapesOnly::ShapesOnly()
    : hidden_(std::exchange(core::this_thread.executor, &core::shape_executor)) {}
tl::ShapesOnly::~ShapesOnly() { core::this_thread.executor = hidden_; }
