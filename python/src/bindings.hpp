#pragma once

#include <nanobind/nanobind.h>

#include <tl/registry.hpp>

#include "gil.hpp"

namespace tlops {

namespace nb = nanobind;

void bind_errors(nb::module_& module);
void bind_op(nb::module_& module);
void bind_tensor(nb::module_& module);

/// The registry of everything but PyTorch, whose ops run on that library's threads.
tl::Registry& shared_registry();

/// Runs an op on Python's values, without the GIL. The result is a Tensor if any argument is, and a
/// tuple if the op has several outputs.
nb::object call_op(tl::Registry& registry, const std::string& op, const nb::tuple& inputs,
                   const nb::dict& named);

}  // namespace tlops
