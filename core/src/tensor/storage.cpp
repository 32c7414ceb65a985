#include "tensor/storage.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <new>

#include "tl/strided_layout.hpp"

namespace tl::core {
namespace {

constexpr std::int64_t largest_inline = 512;
/// Far beyond any memory, and small enough that sums and roundings of sizes cannot overflow.
constexpr std::int64_t largest_size = std::int64_t{1} << 60;

std::int64_t* shape_of(Block& made) { return reinterpret_cast<std::int64_t*>(&made + 1); }
std::int64_t* strides_of(Block& made) { return shape_of(made) + made.view.ndim; }

Allocator& allocator_of(const Block& made) {
  return made.accelerator != nullptr ? made.accelerator->allocator : made.registry->allocator;
}

/// DLPack's DLDataTypeCode.
constexpr std::array<std::uint8_t, dtype_count> element_codes{6, 0, 0, 0, 0, 1, 1, 1,
                                                              1, 2, 4, 2, 2, 5, 5};

/// Row-major, and with no elements yet.
Tensor make_block(Place place, Dims shape, DType dtype, std::uint64_t id,
                  std::int64_t inline_bytes = 0) {
  if (place.accelerator != nullptr) place.accelerator->require_dtype(dtype);
  auto* made = new (operator new(sizeof(Block) + 2 * shape.size_bytes() + inline_bytes)) Block;
  made->registry = place.host;
  made->accelerator = place.accelerator;
  static_cast<tl_tensor&>(*made) = {
      .size = sizeof(tl_tensor),
      .dtype = static_cast<tl_dtype>(dtype),
      .view = {.device = place.device(),
               .ndim = shape.rank(),
               .element = {element_codes[static_cast<std::size_t>(dtype)],
                           static_cast<std::uint8_t>(8 * size_of(dtype)), 1},
               .shape = shape_of(*made),
               .strides = shape_of(*made) + shape.size()},
      .host = place.host,
      .id = id};
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    shape_of(*made)[axis] = shape[axis];
    strides_of(*made)[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return Tensor::adopt(made);
}

void set_storage(Block& made, void* data, std::int64_t byte_offset, std::int64_t bytes) {
  made.view.data = data;
  made.view.byte_offset = static_cast<std::uint64_t>(byte_offset);
  made.view.storage_bytes = static_cast<std::uint64_t>(bytes);
  made.state.store(data != nullptr ? State::materialized : State::meta, std::memory_order_release);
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

DType checked_dtype(tl_dtype dtype) {
  if (static_cast<std::size_t>(dtype) < dtype_count) return static_cast<DType>(dtype);
  fail(ErrorKind::dtype, dtype, " is not a dtype");
}

MutableTensor allocate(Place place, Dims shape, DType dtype, std::pmr::memory_resource* scratch) {
  const std::int64_t bytes = checked_bytes(shape, dtype);
  const bool is_inline = place.accelerator == nullptr && place.host->uses_heap &&
                         scratch == nullptr && bytes <= largest_inline;
  MutableTensor tensor(make_block(place, shape, dtype, next_id(), is_inline ? bytes : 0));
  Block& made = block(tensor);
  // Even an empty tensor has a buffer, since plugins take null data to mean a meta tensor.
  const auto capacity = static_cast<std::size_t>(std::max<std::int64_t>(bytes, 1));
  made.scratch = scratch;
  if (scratch != nullptr) {
    made.buffer = {allocate_from(*scratch, capacity), capacity};
  } else if (!is_inline) {
    made.buffer = allocator_of(made).allocate(capacity);
  }
  set_storage(made, is_inline ? strides_of(made) + shape.size() : made.buffer.data, 0, bytes);
  return tensor;
}

Tensor make_meta(Place place, Dims shape, DType dtype) {
  checked_bytes(shape, dtype);
  return make_block(place, shape, dtype, next_id());
}

Tensor wrap(Place place, const void* first, DType dtype, Dims shape, Dims strides,
            std::shared_ptr<const void> owner) {
  if (checked_bytes(shape, dtype) == 0) {
    if (place.accelerator == nullptr || !place.accelerator->takes_call_options())
      return allocate(place, shape, dtype);
    // Any address serves, and the device's pool must not be used during a graph capture.
    Tensor empty = make_meta(place, shape, dtype);
    set_storage(block(empty), empty.handle(), 0, 0);
    return empty;
  }
  const bool by_parts = place.accelerator == nullptr && dtypes::complexes.contains(dtype);
  const auto alignment = size_of(dtype) / (by_parts ? 2 : 1);
  if (first == nullptr || reinterpret_cast<std::uintptr_t>(first) % alignment != 0) {
    fail(ErrorKind::argument, "cannot wrap a pointer that is null, or not aligned for ", dtype);
  }
  Tensor tensor = make_block(place, shape, dtype, next_id());
  Block& made = block(tensor);
  const Reach reach = reach_of(shape, strides.empty() ? tensor.strides() : strides, dtype);
  std::copy(strides.begin(), strides.end(), strides_of(made));
  set_storage(made, const_cast<char*>(static_cast<const char*>(first)) + reach.begin, -reach.begin,
              reach.end - reach.begin);
  made.owner = std::move(owner);
  made.is_wrapped = true;
  return tensor;
}

Tensor make_view(const Tensor& base, Dims shape, Dims strides, std::int64_t offset) {
  const Reach reach = reach_of(shape, strides, base.dtype());
  materialize(base);
  const Block& source = block(base);
  const auto storage = static_cast<std::int64_t>(source.view.storage_bytes);
  auto start = static_cast<std::int64_t>(source.view.byte_offset);
  if (reach.end != 0) {
    start += std::clamp(offset, -storage - 1, storage) * size_of(base.dtype());
    if (source.state == State::materialized &&
        (start + reach.begin < 0 || start + reach.end > storage)) {
      fail(ErrorKind::shape, "a view of shape ", shape, ", strides ", strides, " and offset ",
           offset, " leaves its storage of ", storage, " bytes");
    }
  }
  Tensor tensor = make_block(source.place(), shape, base.dtype(), next_id());
  Block& made = block(tensor);
  std::copy(strides.begin(), strides.end(), strides_of(made));
  set_storage(made, source.view.data, start, storage);
  made.base = owner_of(base);
  made.is_wrapped = source.is_wrapped;
  return tensor;
}

Tensor meta_like(const Tensor& tensor) {
  return make_block(place_of(tensor), tensor.shape(), tensor.dtype(), tensor.id());
}

Tensor with_identity_of(Tensor copy, const Tensor& original) {
  block(copy).id = original.id();
  block(copy).tape_serial = block(original).tape_serial.load();
  block(copy).lineage = block(original).lineage;
  return copy;
}

bool may_overlap(const Tensor& a, const Tensor& b) {
  const Accelerator* device = block(a).accelerator;
  // An opaque handle is no address, so there only the views of one storage can be compared.
  const bool has_addresses = device == nullptr || device->takes_call_options();
  if (place_of(a) != place_of(b) || (!has_addresses && block(a).view.data != block(b).view.data))
    return false;
  const Reach in_a = reach_of(a.shape(), a.strides(), a.dtype());
  const Reach in_b = reach_of(b.shape(), b.strides(), b.dtype());
  const auto address = [](const Tensor& x) {
    return std::bit_cast<std::int64_t>(tl_data(x.handle()));
  };
  const std::int64_t gap = address(b) - address(a);
  return in_a.end != 0 && in_b.end != 0 && gap + in_b.begin < in_a.end &&
         in_a.begin < gap + in_b.end;
}

bool may_overlap_itself(const Tensor& tensor) {
  const MemoryOrder order(block(tensor).view);
  std::int64_t reach = 1;  // of the axes so far, which the next one must step over
  std::int64_t count = 1;
  for (auto axis = order.axes().rbegin(); axis != order.axes().rend() && tensor.numel() != 0;
       ++axis) {
    if (std::abs(tensor.strides()[*axis]) < reach) return true;
    reach += (tensor.shape()[*axis] - 1) * std::abs(tensor.strides()[*axis]);
    count *= tensor.shape()[*axis];
  }
  return count < tensor.numel();  // the order leaves out broadcast axes
}

void set_producer(const Tensor& tensor, std::shared_ptr<const Pending> producer) {
  block(tensor).producer = std::move(producer);
  block(tensor).deferring_thread = &this_thread;
  block(tensor).state.store(State::pending, std::memory_order_release);
}

void set_elements(const Tensor& tensor, const Tensor& elements) {
  const tl_view& storage = block(elements).view;
  block(tensor).producer = nullptr;
  block(tensor).base = elements;
  set_storage(block(tensor), storage.data, 0, static_cast<std::int64_t>(storage.storage_bytes));
}

const Pending* producer_of(const Tensor& tensor) {
  if (is_pending(tensor) && block(tensor).deferring_thread != &this_thread) {
    fail(ErrorKind::argument, "this tensor has no elements: its fused pass waits on another ",
         "thread, where the tensor must stay until the pass has run");
  }
  return block(tensor).producer.get();
}

Tensor as_recipe(const Tensor& tensor) {
  Tensor recipe = meta_like(tensor);
  block(recipe).producer = block(tensor).producer;
  block(recipe).state.store(State::recipe, std::memory_order_release);
  return recipe;
}

void retain(tl_tensor* tensor) {
  static_cast<Block*>(tensor)->references.fetch_add(1, std::memory_order_relaxed);
}

void release(tl_tensor* tensor) {
  auto* dying = static_cast<Block*>(tensor);
  if (dying == nullptr) return;
  // A sole owner races with nobody, and so can skip the atomic decrement.
  if (dying->references.load(std::memory_order_acquire) != 1 &&
      dying->references.fetch_sub(1, std::memory_order_acq_rel) != 1) {
    return;
  }
  if (const auto [data, capacity] = dying->buffer; data != nullptr) {
    dying->scratch != nullptr ? dying->scratch->deallocate(data, capacity, cache_line)
                              : allocator_of(*dying).release(dying->buffer);
  }
  // Queued work may still read the memory that the owner keeps alive.
  if (dying->owner && dying->accelerator != nullptr) dying->accelerator->wait_quietly();
  dying->~Block();
  operator delete(dying);
}

}  // namespace tl::core

std::int64_t tl::checked_bytes(Dims shape, DType dtype) {
  if (shape.size() > TL_MAX_RANK) {
    fail(ErrorKind::rank, "rank ", shape.size(), " is above the limit of ", TL_MAX_RANK);
  }
  std::int64_t bytes = size_of(core::checked_dtype(static_cast<tl_dtype>(dtype)));
  bool empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail(ErrorKind::shape, "shape ", shape, " has a negative extent");
    empty = empty || extent == 0;
    if (extent != 0 &&
        (__builtin_mul_overflow(bytes, extent, &bytes) || bytes > core::largest_size)) {
      fail(ErrorKind::shape, "shape ", shape, " is too large: its size overflows");
    }
  }
  return empty ? 0 : bytes;
}
