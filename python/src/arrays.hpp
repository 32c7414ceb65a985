#pragma once

// Between Python's values and tl's, with no copy of an array's elements.

#include <tl/value.hpp>

#include "bindings.hpp"

namespace tlops {

/// Keeps an array alive for as long as a tensor uses its memory. Any thread may let go of it.
struct Owner {
  Owner(nb::handle kept, bool read_only);
  ~Owner();
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;

  nb::handle object;
  bool is_read_only;
};

/// As `Registry::wrap`, but bools whose bytes may not all be 0 or 1 are copied.
tl::Tensor wrap_array(const tl::Registry& registry, const void* first, tl::DType dtype,
                      tl::Dims shape, tl::Dims strides, std::shared_ptr<const Owner> owner,
                      const tl::Device& device);

std::optional<tl::DType> dtype_from_dlpack(std::uint8_t code, int bits);

/// From a Tensor, a NumPy array or anything with DLPack, which it keeps alive. Otherwise undefined.
tl::Tensor import_tensor(tl::Registry& registry, nb::handle object);
/// The same as `import_tensor`, or a number, a string, a dtype's name, a list of numbers or None.
tl::Value import_value(tl::Registry& registry, nb::handle object);
/// A NumPy scalar as a tensor with no axes. Otherwise undefined.
tl::Tensor import_scalar(const tl::Registry& registry, nb::handle object);

/// A NumPy array, which is read-only unless the tensor is exclusive. If NumPy has no such dtype, or
/// it is on a device, a Tensor.
nb::object export_tensor(tl::Tensor tensor);

/// Itself if it is exclusive, and otherwise a copy. Call it without the GIL.
tl::Tensor made_exclusive(tl::Tensor tensor);

}  // namespace tlops
