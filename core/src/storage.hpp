#pragma once

// Making and freeing tensors.

#include <atomic>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <memory>

#include "tl/tensor.hpp"

namespace tl::core {

class Accelerator;
class Runtime;
struct Lineage;
struct Recipe;

using TensorList = boost::container::small_vector<Tensor, 3>;
using SmallShape = boost::container::small_vector<std::int64_t, 6>;

inline Dims dims(const SmallShape& shape) { return {shape.data(), shape.size()}; }

/// The bytes of a contiguous tensor. Refuses a shape that no tensor can have.
std::int64_t checked_bytes(Dims shape, DType dtype);

MutableTensor allocate(Runtime& runtime, Accelerator* accelerator, Dims shape, DType dtype);
/// In the registry and on the device of `model`.
MutableTensor allocate_like(const Tensor& model, Dims shape, DType dtype);
Tensor wrap(Runtime& runtime, Accelerator* accelerator, const void* first, DType dtype, Dims shape,
            Dims strides, std::shared_ptr<const void> owner);
Tensor make_view(const Tensor& base, Dims shape, Dims strides, std::int64_t offset);

/// Above every id that this thread has had.
std::uint64_t next_id();

/// The same elements under a new id, which tapes take for another value.
Tensor alias(const Tensor& tensor);
/// The same id, shape and dtype, without keeping the elements alive.
Tensor hollow(const Tensor& tensor);
Tensor make_hollow(Runtime& runtime, Accelerator* accelerator, Dims shape, DType dtype);
/// Makes a new copy the same value as its original, to tapes.
Tensor standing_for(Tensor copy, const Tensor& original);
/// A contiguous copy under the same id.
Tensor duplicate(const Tensor& tensor);

inline Tensor contiguous(const Tensor& tensor) {
  return tensor.is_contiguous() ? tensor : duplicate(tensor);
}

/// For a contiguous tensor that was filled with the first index varying fastest: the value meant.
Tensor from_column_major(const Tensor& filled);

/// Whether its memory is the caller's, and so may change later.
bool is_foreign(const Tensor& tensor);
inline Tensor snapshot(const Tensor& tensor) {
  return is_foreign(tensor) ? duplicate(tensor) : tensor;
}

// Under fusion a hollow tensor waits for a group to give it elements. Only the thread that made it
// may go further than to ask which group, until that is 0.
void start_waiting(const Tensor& tensor, std::uint64_t group, std::shared_ptr<const Recipe> recipe);
void stop_waiting(const Tensor& tensor, const Tensor& elements);
std::uint64_t awaited_group(const Tensor& tensor);
/// Null for a sum.
std::shared_ptr<const Recipe> awaited_recipe(const Tensor& tensor);
/// A waiting tensor's id and recipe, as a tensor that never has elements.
Tensor as_recipe(const Tensor& tensor);
/// Null unless the tensor comes from `as_recipe`.
const Recipe* recipe_of(const Tensor& tensor);

Accelerator* accelerator_of(const tl_tensor* tensor);
inline Accelerator* accelerator_of(const Tensor& tensor) { return accelerator_of(tensor.handle()); }

/// The handle to give a device. Refuses a hollow tensor.
inline tl_tensor* with_elements(const Tensor& tensor) {
  tensor.device_bytes();
  return tensor.handle();
}

void retain(tl_tensor* tensor);
void release(tl_tensor* tensor);
bool is_shared(const Tensor& tensor);
/// The tensor whose storage a view shares, or else the tensor itself.
Tensor owner_of(const Tensor& tensor);

/// Whether its elements are on the CPU now, and no other thread's tape can have recorded it.
bool is_at_hand(const tl_tensor* tensor);
/// Whether `hollow` would save no memory.
bool is_small(const Tensor& tensor);

/// The serial number of the outermost tape that recorded this tensor's making, or 0.
std::atomic<std::uint64_t>& tape_stamp(const Tensor& tensor);
/// Null unless it was computed while another thread had a tape open.
std::shared_ptr<Lineage>& lineage_of(const Tensor& tensor);

}  // namespace tl::core
