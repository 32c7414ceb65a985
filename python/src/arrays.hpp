#pragma once

// Between Python's values and tl's, with no copy of an array's elements.

#include <tl/value.hpp>

#include "bindings.hpp"

namespace tlops {

/// From a Tensor, a NumPy array or anything with DLPack, which it keeps alive. Otherwise undefined.
tl::Tensor import_tensor(tl::Registry& registry, nb::handle object);
/// From a DLPack capsule whose memory the caller keeps alive, and orders its work on.
tl::Tensor borrow_tensor(const tl::Registry& registry, nb::handle capsule);
/// The same as `import_tensor`, or a number, a string, a dtype's name, a list of numbers or None.
tl::Value import_value(tl::Registry& registry, nb::handle object);
/// A NumPy scalar as a tensor with no axes. Otherwise undefined.
tl::Tensor import_scalar(const tl::Registry& registry, nb::handle object);

/// A NumPy array, which is read-only unless the tensor is exclusive. If NumPy has no such dtype, or
/// it is on a device, a Tensor.
nb::object export_tensor(tl::Tensor tensor);
nb::object export_capsule(const tl::Tensor& tensor);

/// Itself if it is exclusive, and otherwise a copy. Call it without the GIL.
tl::Tensor made_exclusive(tl::Tensor tensor);

}  // namespace tlops
