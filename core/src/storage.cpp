#include "storage.hpp"

#include <algorithm>
#include <array>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <new>
#include <numeric>

#include "fusion/backlog.hpp"
#include "primitives.hpp"
#include "recording.hpp"
#include "runtime.hpp"

namespace tl::core {
namespace {

/// One allocation holds this, then the shape and strides, then the elements if they are few.
struct alignas(16) Block : tl_tensor {
  std::atomic<std::int64_t> references = 1;
  std::atomic<std::uint64_t> stamp = 0;
  std::atomic<std::uint64_t> awaited_group = 0;
  boost::intrusive_ptr<Runtime> runtime;
  Accelerator* accelerator = nullptr;
  Tensor base;  // a view's owner, never itself a view, so that freeing does not recurse
  Buffer buffer;
  std::shared_ptr<const void> owner;  // of foreign memory; or else a Recipe
  std::shared_ptr<Lineage> lineage;
  bool foreign = false;

  Allocator& allocator() const {
    return accelerator != nullptr ? accelerator->allocator : runtime->allocator;
  }
  std::int64_t* shape() { return reinterpret_cast<std::int64_t*>(this + 1); }
  std::int64_t* strides() { return shape() + view.ndim; }
};

constexpr std::int64_t largest_inline = 512;
/// Far beyond any memory, and small enough that sums and roundings of sizes cannot overflow.
constexpr std::int64_t largest_size = std::int64_t{1} << 60;

Block& block(const Tensor& tensor) {
  if (!tensor.defined()) fail(ErrorKind::argument, "the tensor is undefined");
  return *static_cast<Block*>(tensor.handle());
}

/// DLPack's DLDataTypeCode.
std::uint8_t element_code(DType dtype) {
  constexpr std::array<std::uint8_t, dtype_count> codes{6, 0, 0, 0, 0, 1, 1, 1,
                                                        1, 2, 4, 2, 2, 5, 5};
  return codes[static_cast<std::size_t>(dtype)];
}

/// Row-major, and with no elements yet.
Tensor make_block(Runtime& runtime, Accelerator* accelerator, Dims shape, DType dtype,
                  std::uint64_t id, std::int64_t inline_bytes = 0) {
  if (accelerator != nullptr) accelerator->require_dtype(dtype);
  auto* made = new (operator new(sizeof(Block) + 2 * shape.size_bytes() + inline_bytes)) Block;
  made->runtime = &runtime;
  made->accelerator = accelerator;
  static_cast<tl_tensor&>(*made) = {
      .size = sizeof(tl_tensor),
      .dtype = static_cast<tl_dtype>(dtype),
      .view = {.device = device_of(accelerator),
               .ndim = shape.rank(),
               .element = {element_code(dtype), static_cast<std::uint8_t>(8 * size_of(dtype)), 1},
               .shape = made->shape(),
               .strides = made->shape() + shape.size()},
      .host = &runtime,
      .id = id};
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    made->shape()[axis] = shape[axis];
    made->strides()[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return Tensor::adopt(made);
}

/// The bytes that a strided tensor touches, counted from its first element.
struct Reach {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

Reach reach_of(Dims shape, Dims strides, DType dtype) {
  if (shape.size() != strides.size()) {
    fail(ErrorKind::rank, "shape ", shape, " and strides ", strides, " differ in length");
  }
  const std::int64_t size = size_of(dtype);
  const bool empty = checked_bytes(shape, dtype) == 0;
  Reach reach{0, size};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t limit = largest_size / size / std::max<std::int64_t>(shape[axis], 1);
    if (strides[axis] > limit || strides[axis] < -limit || reach.end - reach.begin > largest_size) {
      fail(ErrorKind::shape, "strides ", strides, " are too large for shape ", shape);
    }
    (strides[axis] < 0 ? reach.begin : reach.end) += (shape[axis] - 1) * strides[axis] * size;
  }
  return empty ? Reach{} : reach;
}

}  // namespace

std::uint64_t next_id() {
  static std::atomic<std::uint64_t> last = 0;
  constexpr std::uint64_t batch = 1024;  // for each thread at a time
  thread_local constinit std::uint64_t latest = 0;
  if (latest % batch == 0) latest = last.fetch_add(batch, std::memory_order_relaxed);
  return ++latest;
}

std::int64_t checked_bytes(Dims shape, DType dtype) {
  if (static_cast<std::size_t>(dtype) >= dtype_count) {
    fail(ErrorKind::dtype, static_cast<tl_dtype>(dtype), " is not a dtype");
  }
  if (shape.size() > TL_MAX_RANK) {
    fail(ErrorKind::rank, "rank ", shape.size(), " is above the limit of ", TL_MAX_RANK);
  }
  std::int64_t bytes = size_of(dtype);
  bool empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail(ErrorKind::shape, "shape ", shape, " has a negative extent");
    empty = empty || extent == 0;
    if (extent != 0 && (__builtin_mul_overflow(bytes, extent, &bytes) || bytes > largest_size)) {
      fail(ErrorKind::shape, "shape ", shape, " is too large: its size overflows");
    }
  }
  return empty ? 0 : bytes;
}

MutableTensor allocate(Runtime& runtime, Accelerator* accelerator, Dims shape, DType dtype) {
  if (this_thread.infers_only)
    return MutableTensor(make_hollow(runtime, accelerator, shape, dtype));
  const std::int64_t bytes = checked_bytes(shape, dtype);
  const bool few = accelerator == nullptr && runtime.uses_own_memory && bytes <= largest_inline;
  MutableTensor tensor(make_block(runtime, accelerator, shape, dtype, next_id(), few ? bytes : 0));
  Block& made = block(tensor);
  // Even an empty tensor has a buffer, since null data marks a hollow one.
  if (!few) made.buffer = made.allocator().allocate(std::max<std::size_t>(bytes, 1));
  made.view.data = few ? made.strides() + shape.size() : made.buffer.data;
  made.view.storage_bytes = static_cast<std::uint64_t>(bytes);
  return tensor;
}

MutableTensor allocate_like(const Tensor& model, Dims shape, DType dtype) {
  return allocate(*block(model).runtime, block(model).accelerator, shape, dtype);
}

Tensor wrap(Runtime& runtime, Accelerator* accelerator, const void* first, DType dtype, Dims shape,
            Dims strides, std::shared_ptr<const void> owner) {
  if (checked_bytes(shape, dtype) == 0) return allocate(runtime, accelerator, shape, dtype);
  const bool by_parts = accelerator == nullptr && dtypes::complexes.contains(dtype);
  const auto alignment = size_of(dtype) / (by_parts ? 2 : 1);
  if (first == nullptr || reinterpret_cast<std::uintptr_t>(first) % alignment != 0) {
    fail(ErrorKind::argument, "cannot wrap a pointer that is null, or not aligned for ", dtype);
  }
  Tensor tensor = make_block(runtime, accelerator, shape, dtype, next_id());
  Block& made = block(tensor);
  const Reach reach = reach_of(shape, strides.empty() ? tensor.strides() : strides, dtype);
  std::copy(strides.begin(), strides.end(), made.strides());
  made.view.data = const_cast<char*>(static_cast<const char*>(first)) + reach.begin;
  made.view.byte_offset = static_cast<std::uint64_t>(-reach.begin);
  made.view.storage_bytes = static_cast<std::uint64_t>(reach.end - reach.begin);
  made.owner = std::move(owner);
  made.foreign = true;
  return tensor;
}

Tensor make_view(const Tensor& base, Dims shape, Dims strides, std::int64_t offset) {
  const Reach reach = reach_of(shape, strides, base.dtype());
  settle(base);
  const Block& source = block(base);
  const auto storage = static_cast<std::int64_t>(source.view.storage_bytes);
  auto start = static_cast<std::int64_t>(source.view.byte_offset);
  if (reach.end != 0) {
    start += std::clamp(offset, -storage - 1, storage) * size_of(base.dtype());
    if (source.view.data != nullptr && (start + reach.begin < 0 || start + reach.end > storage)) {
      fail(ErrorKind::shape, "a view of shape ", shape, ", strides ", strides, " and offset ",
           offset, " leaves its storage of ", storage, " bytes");
    }
  }
  Tensor tensor = make_block(*source.runtime, source.accelerator, shape, base.dtype(), next_id());
  Block& made = block(tensor);
  std::copy(strides.begin(), strides.end(), made.strides());
  made.view.data = source.view.data;
  made.view.byte_offset = static_cast<std::uint64_t>(start);
  made.view.storage_bytes = source.view.storage_bytes;
  made.base = owner_of(base);
  made.foreign = source.foreign;
  return tensor;
}

Tensor alias(const Tensor& tensor) {
  return make_view(tensor, tensor.shape(), tensor.strides(), 0);
}

Tensor hollow(const Tensor& tensor) {
  return make_block(*block(tensor).runtime, block(tensor).accelerator, tensor.shape(),
                    tensor.dtype(), tensor.id());
}

Tensor make_hollow(Runtime& runtime, Accelerator* accelerator, Dims shape, DType dtype) {
  checked_bytes(shape, dtype);
  return make_block(runtime, accelerator, shape, dtype, next_id());
}

Tensor standing_for(Tensor copy, const Tensor& original) {
  block(copy).id = original.id();
  block(copy).stamp = block(original).stamp.load();
  block(copy).lineage = block(original).lineage;
  return copy;
}

Tensor duplicate(const Tensor& tensor) {
  return standing_for(converted(tensor, tensor.dtype()), tensor);
}

Tensor from_column_major(const Tensor& filled) {
  const Dims shape = filled.shape();
  Shape strides(shape.size());
  std::exclusive_scan(shape.begin(), shape.end(), strides.begin(), std::int64_t{1},
                      std::multiplies<>());
  return contiguous(make_view(filled, shape, strides, 0));
}

bool is_foreign(const Tensor& tensor) { return block(tensor).foreign && !this_thread.infers_only; }

void start_waiting(const Tensor& tensor, std::uint64_t group,
                   std::shared_ptr<const Recipe> recipe) {
  block(tensor).owner = std::move(recipe);
  block(tensor).awaited_group.store(group, std::memory_order_relaxed);
}

void stop_waiting(const Tensor& tensor, const Tensor& elements) {
  Block& waiting = block(tensor);
  waiting.owner = nullptr;
  waiting.base = elements;
  waiting.view.data = block(elements).view.data;
  waiting.view.storage_bytes = block(elements).view.storage_bytes;
  waiting.awaited_group.store(0, std::memory_order_release);
}

std::uint64_t awaited_group(const Tensor& tensor) {
  return block(tensor).awaited_group.load(std::memory_order_acquire);
}

std::shared_ptr<const Recipe> awaited_recipe(const Tensor& tensor) {
  return std::static_pointer_cast<const Recipe>(block(tensor).owner);
}

Tensor as_recipe(const Tensor& tensor) {
  Tensor recipe = hollow(tensor);
  block(recipe).owner = block(tensor).owner;
  return recipe;
}

const Recipe* recipe_of(const Tensor& tensor) {
  if (awaited_group(tensor) != 0 || block(tensor).foreign) return nullptr;
  return static_cast<const Recipe*>(block(tensor).owner.get());
}

Accelerator* accelerator_of(const tl_tensor* tensor) {
  if (tensor == nullptr) fail(ErrorKind::argument, "the tensor is undefined");
  return static_cast<const Block*>(tensor)->accelerator;
}

void retain(tl_tensor* tensor) {
  static_cast<Block*>(tensor)->references.fetch_add(1, std::memory_order_relaxed);
}

void release(tl_tensor* tensor) {
  auto* dying = static_cast<Block*>(tensor);
  if (dying == nullptr) return;
  // The only holder races with nobody.
  if (dying->references.load(std::memory_order_acquire) != 1 &&
      dying->references.fetch_sub(1, std::memory_order_acq_rel) != 1) {
    return;
  }
  if (dying->buffer.data != nullptr) dying->allocator().release(dying->buffer);
  // Queued work may still read the memory that the owner keeps alive.
  if (dying->foreign && dying->owner && dying->accelerator != nullptr)
    dying->accelerator->wait_quietly();
  dying->~Block();
  operator delete(dying);
}

Tensor owner_of(const Tensor& tensor) {
  return block(tensor).base.defined() ? block(tensor).base : tensor;
}

bool is_shared(const Tensor& tensor) { return block(tensor).references > 1; }

bool is_at_hand(const tl_tensor* tensor) {
  const auto& given = *static_cast<const Block*>(tensor);
  const std::uint64_t stamp = given.stamp.load(std::memory_order_relaxed);
  return given.awaited_group.load(std::memory_order_acquire) == 0 && given.accelerator == nullptr &&
         given.view.data != nullptr &&
         (stamp == 0 ||
          (this_thread.tape != nullptr && stamp == this_thread.tape->outermost_serial));
}

bool is_small(const Tensor& tensor) {
  Block& given = block(tensor);
  return awaited_group(tensor) == 0 && given.view.data == given.strides() + given.view.ndim &&
         given.view.storage_bytes <= cache_line;
}

std::atomic<std::uint64_t>& tape_stamp(const Tensor& tensor) { return block(tensor).stamp; }

std::shared_ptr<Lineage>& lineage_of(const Tensor& tensor) { return block(tensor).lineage; }

}  // namespace tl::core

std::shared_ptr<const void> tl::wrapped_owner(const Tensor& tensor) {
  return core::block(tensor).foreign ? core::block(core::owner_of(tensor)).owner : nullptr;
}

bool tl::is_exclusive(const Tensor& tensor) {
  core::settle(tensor);
  for (const Tensor* link = &tensor; link->defined(); link = &core::block(*link).base) {
    if (core::is_shared(*link) || core::block(*link).foreign) return false;
  }
  return tensor.is_contiguous();
}
