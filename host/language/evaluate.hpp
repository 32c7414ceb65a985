#pragma once

#include <map>
#include <string>

#include "program.hpp"
#include "tl/registry.hpp"

namespace tl::host {

using Bindings = std::map<std::string, Tensor>;

/// Refuses an unknown name or op, before any work is done.
void check_names(const Program& program, const Registry& registry, const Bindings& inputs);

/// Runs a program. Each step that `kept` has a key for is stored there.
Tensor evaluate(const Program& program, const Registry& registry, const Bindings& inputs,
                DType default_dtype, Bindings& kept);

}  // namespace tl::host
