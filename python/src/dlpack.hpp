#pragma once

// DLPack's protocol for Python, both ways.

#include "bindings.hpp"

namespace tlops {

/// From anything with `__dlpack__`, which it keeps alive.
tl::Tensor import_dlpack(const tl::Registry& registry, nb::handle array);
/// From a capsule whose memory the caller keeps alive, and orders its work on.
tl::Tensor borrow_tensor(const tl::Registry& registry, nb::handle capsule);

/// `Tensor.__dlpack__`. If the tensor `is_awaited`, work that has yet to run may read it.
nb::object export_dlpack(const tl::Tensor& tensor, const nb::kwargs& options, bool is_awaited);
/// Hands the memory over as it is, for writing too, in a capsule with no version.
nb::object export_capsule(const tl::Tensor& tensor);

}  // namespace tlops
