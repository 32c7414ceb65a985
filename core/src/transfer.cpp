#include "transfer.hpp"

#include "recording.hpp"
#include "runtime.hpp"

namespace tl::core {
namespace {

Tensor copied_to(const Tensor& source, Accelerator* accelerator) {
  Tensor target = allocate(Runtime::of(source.host()), accelerator, source.shape(), source.dtype());
  transfer_into(target, source);
  return target;
}

}  // namespace

void transfer_into(const Tensor& target, const Tensor& source) {
  const Accelerator* from = accelerator_of(source);
  const Accelerator* to = accelerator_of(target);
  if (from != nullptr && to != nullptr && from->device.type != to->device.type) {
    return transfer_into(target, copied_to(source, nullptr));
  }
  const Tensor dense = contiguous(source);
  if (from != nullptr) from->synchronize();
  if (dense.numel() == 0) return;
  const Accelerator& mover = to != nullptr ? *to : *from;
  mover.call(mover.def.transfer, target.handle(), with_elements(dense));
}

Tensor transfer(const Tensor& tensor, Accelerator* accelerator) {
  if (accelerator_of(tensor) == accelerator) return tensor;
  Tensor moved = copied_to(tensor, accelerator);
  const auto move_back = [](const Tensors& upstream, const Tensors& inputs) {
    return Tensors{copied_to(upstream[0], accelerator_of(inputs[0]))};
  };
  record_step({"to", move_back, /*reads_inputs=*/false}, {&tensor, 1}, {&moved, 1});
  return moved;
}

}  // namespace tl::core
