#pragma once

#include <array>
#include <cstring>

#include "engine/loop.hpp"

namespace tl::core {

/// One call of a loop, for a few CPU elements that need no gathering or conversion. Building a tile
/// program would take longer than running them. Each `add` is false if its operand does not suit.
class ShortPath {
 public:
  /// Every operand must lie in memory as the model does, but an input may be a single element.
  ShortPath(const Block& model, std::int64_t most_elements) : model_(model.view) {
    std::int64_t span = 1;
    bool runs_forwards = true;
    for (std::int32_t axis = 0; axis < model_.ndim; ++axis) {
      count_ *= model_.shape[axis];
      span += (model_.shape[axis] - 1) * model_.strides[axis];
      runs_forwards &= model_.strides[axis] > 0 || model_.shape[axis] == 1;
    }
    if (!runs_forwards || span != count_ || count_ > most_elements) count_ = 0;
  }

  bool add_input(const Block* tensor, DType dtype) {
    const void*& first = inputs_[input_count_++] = nullptr;
    if (tensor == nullptr) return true;
    if (!is_ready(*tensor, dtype)) return false;
    first = tl_data(tensor);
    if (lies_like_model(tensor->view)) return true;
    if (tensor->view.ndim > model_.ndim) return false;
    first = repeat(*tensor, count_, repeated_[input_count_ - 1].data());
    return first != nullptr;
  }

  bool add_output(const Block* tensor, DType dtype) {
    outputs_[output_count_++] = tensor != nullptr ? tl_data(tensor) : nullptr;
    return tensor == nullptr || (is_ready(*tensor, dtype) && lies_like_model(tensor->view));
  }

  void run(const Loop& loop, const tl_host* host) const {
    loop.call(host, count_, inputs_.data(), outputs_.data());
  }

 private:
  static constexpr std::int64_t most_repeated = 256;  // bytes

  bool is_ready(const Block& tensor, DType dtype) const {
    return count_ != 0 && tensor.element_type() == dtype && tensor.accelerator == nullptr &&
           tensor.state.load(std::memory_order_acquire) == State::materialized;
  }

  bool lies_like_model(const tl_view& view) const {
    // A block's strides follow its shape in memory.
    return view.ndim == model_.ndim &&
           std::equal(view.shape, view.strides + view.ndim, model_.shape, std::equal_to<>());
  }

  /// Fills `copies` from a tensor of one element. Null for any other, or if they would not fit.
  [[gnu::noinline]] static std::byte* repeat(const Block& tensor, std::int64_t count,
                                             std::byte* copies) {
    const std::int64_t size = size_of(tensor.element_type());
    if (tl_numel(&tensor) != 1 || count * size > most_repeated) return nullptr;
    visit_size(size, [&, element = tl_data(&tensor)]<std::int64_t Size> {
      for (std::int64_t i = 0; i < count; ++i) std::memcpy(copies + i * Size, element, Size);
    });
    return copies;
  }

  const tl_view& model_;
  std::int64_t count_ = 1;
  std::size_t input_count_ = 0;
  std::size_t output_count_ = 0;
  std::array<const void*, max_loop_operands> inputs_;
  std::array<void*, max_loop_operands> outputs_;
  alignas(16) std::array<std::array<std::byte, most_repeated>, max_loop_operands> repeated_;
};

}  // namespace tl::core
