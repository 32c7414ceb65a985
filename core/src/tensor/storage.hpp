#pragma once

// Making and freeing tensors.

#include <atomic>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <cstdint>
#include <memory>

#include "base/host.hpp"
#include "base/small_vector.hpp"
#include "tensor/accelerator.hpp"
#include "tl/tensor.hpp"

namespace tl::core {

struct Lineage;

using TensorList = SmallVector<Tensor, 3>;
using SmallShape = SmallVector<std::int64_t, 6>;

inline Dims dims(const SmallShape& shape) { return {shape.data(), shape.size()}; }

/// A device of one registry.
struct Place {
  Host* host = nullptr;
  Accelerator* accelerator = nullptr;  ///< null for the CPU

  Place cpu() const { return {host}; }
  const Device& device() const { return accelerator != nullptr ? accelerator->device : tl::cpu; }
  bool operator==(const Place&) const = default;
};

enum class State : std::uint8_t {
  materialized,  ///< it has its elements
  meta,          ///< it has only a shape and a dtype, and never gets elements
  pending,       ///< its producer has been deferred, and will give it elements when forced
  recipe,        ///< it never gets elements, but its producer can compute them again
};

/// Deferred work that produces tensors.
struct Pending {
  virtual ~Pending() = default;
  /// Does the work now, or throws.
  virtual void force() const = 0;
};

/// What a Tensor points to. One allocation holds this, then the shape and strides, and then the
/// elements if they are few.
struct alignas(16) Block : tl_tensor {
  Dims shape() const { return {view.shape, static_cast<std::size_t>(view.ndim)}; }
  DType element_type() const { return static_cast<DType>(dtype); }
  Place place() const { return {registry.get(), accelerator}; }
  Tensor share() { return Tensor::share(this); }
  /// The first element. It forces a pending tensor, and refuses one that has no elements.
  void* elements() {
    if (state.load(std::memory_order_acquire) != State::materialized) share().device_bytes();
    return tl_data(this);
  }

  std::atomic<std::int64_t> references = 1;
  std::atomic<State> state = State::meta;
  bool is_wrapped = false;  ///< its memory is the caller's, and so may change later
  boost::intrusive_ptr<Host> registry;
  Accelerator* accelerator = nullptr;
  Tensor base;  ///< the owner of a view's storage; never a view, so that freeing does not recurse
  Buffer buffer;
  std::pmr::memory_resource* scratch = nullptr;  ///< the buffer's source, if not the registry
  std::shared_ptr<const void> owner;             ///< of wrapped memory
  std::shared_ptr<const Pending> producer;       ///< of a pending tensor or a recipe
  const ThreadState* deferring_thread = nullptr;
  /// The serial number of the outermost tape that recorded this tensor's making, or 0.
  std::atomic<std::uint64_t> tape_serial = 0;
  std::shared_ptr<Lineage> lineage;  ///< null unless another thread had a tape open
};

inline Block& block(const Tensor& tensor) {
  if (!tensor.defined()) fail(ErrorKind::argument, "the tensor is undefined");
  return *static_cast<Block*>(tensor.handle());
}
inline Block& block(const tl_value& tensor) { return *static_cast<Block*>(tensor.as.tensor); }
inline Place place_of(const Tensor& tensor) { return block(tensor).place(); }
inline bool is_wrapped(const Tensor& tensor) { return block(tensor).is_wrapped; }
inline bool is_shared(const Tensor& tensor) { return block(tensor).references > 1; }
inline bool is_pending(const Tensor& tensor) { return block(tensor).state == State::pending; }
/// The tensor whose storage a view shares, or else the tensor itself.
inline Tensor owner_of(const Tensor& tensor) {
  return block(tensor).base.defined() ? block(tensor).base : tensor;
}

/// Refuses a number from a plugin that is no dtype.
DType checked_dtype(tl_dtype dtype);

// Each of these makes a tensor with a new id. The first two are row-major.
MutableTensor allocate(Place place, Dims shape, DType dtype,
                       std::pmr::memory_resource* scratch = nullptr);
Tensor make_meta(Place place, Dims shape, DType dtype);
Tensor wrap(Place place, const void* first, DType dtype, Dims shape, Dims strides,
            std::shared_ptr<const void> owner);
Tensor make_view(const Tensor& base, Dims shape, Dims strides, std::int64_t offset);
inline Tensor alias(const Tensor& tensor) {
  return make_view(tensor, tensor.shape(), tensor.strides(), 0);
}

/// The same id, shape and dtype, without keeping the elements alive.
Tensor meta_like(const Tensor& tensor);
/// Makes tapes take a new copy for the same value as its original.
Tensor with_identity_of(Tensor copy, const Tensor& original);

/// These two may wrongly say yes, for tensors whose elements interleave.
bool may_overlap(const Tensor& a, const Tensor& b);
bool may_overlap_itself(const Tensor& tensor);

/// Makes a meta tensor pending.
void set_producer(const Tensor& tensor, std::shared_ptr<const Pending> producer);
/// Gives a meta or pending tensor the storage of a new one that is like it.
void set_elements(const Tensor& tensor, const Tensor& elements);
/// Of a pending tensor or a recipe, and otherwise null. Only the deferring thread may ask for it.
const Pending* producer_of(const Tensor& tensor);
/// A pending tensor's id and producer, as a recipe.
Tensor as_recipe(const Tensor& tensor);
inline void materialize(const Tensor& tensor) {
  if (tensor.defined() && is_pending(tensor)) producer_of(tensor)->force();
}

void retain(tl_tensor* tensor);
void release(tl_tensor* tensor);

}  // namespace tl::core
