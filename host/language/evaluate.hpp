#pragma once

#include <map>
#include <string>

#include "program.hpp"
#include "tl/registry.hpp"

namespace tl::host {

using Bindings = std::map<std::string, Tensor>;

/// What a plain number becomes where no tensor decides.
struct NumberDefaults {
  DType dtype;
  Device device;
};

/// Refuses an unknown name or op, before any work is done.
void check_names(const Program& program, const Registry& registry, const Bindings& inputs);

/// Runs a program. Each step that `kept` has a key for is stored there.
Tensor evaluate(const Program& program, const Registry& registry, const Bindings& inputs,
                NumberDefaults defaults, Bindings& kept);

}  // namespace tl::host
