#include "dispatch/transfer.hpp"

#include "dispatch/recording.hpp"
#include "engine/builtins.hpp"

namespace tl::core {
namespace {

Tensor copied_to(Executor& executor, const Tensor& source, Place place) {
  Tensor target = executor.allocate(place, source.shape(), source.dtype());
  if (executor.computes()) transfer_into(executor, target, source);
  return target;
}

}  // namespace

void transfer_into(Executor& executor, const Tensor& target, const Tensor& source) {
  const Accelerator* from = block(source).accelerator;
  const Accelerator* to = block(target).accelerator;
  if (from != nullptr && to != nullptr && from->device.type != to->device.type) {
    return transfer_into(executor, target, copied_to(executor, source, place_of(source).cpu()));
  }
  const Tensor dense = contiguous(executor, source);
  if (from != nullptr) from->synchronize();
  if (dense.numel() == 0) return;
  dense.device_bytes();  // refuses a meta tensor
  const Accelerator& mover = to != nullptr ? *to : *from;
  mover.call(mover.def.transfer, target.handle(), dense.handle());
}

Tensor transfer(Executor& executor, const Tensor& tensor, Place place) {
  if (place_of(tensor) == place) return tensor;
  Tensor moved = copied_to(executor, tensor, place);
  const auto move_back = [](const Tensors& upstream, const Tensors& inputs) {
    return Tensors{copied_to(current_executor(), upstream[0], place_of(inputs[0]))};
  };
  record_custom({"to", move_back, /*reads_inputs=*/false}, {&tensor, 1}, {&moved, 1});
  return moved;
}

}  // namespace tl::core
