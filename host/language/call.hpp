#pragma once

// An expression's ops, over tensors and plain numbers.

#include <string>
#include <vector>

#include "compile.hpp"

namespace tl::host {

/// The last arguments are those of the keywords. Numbers alone give a number, if the op is
/// elementwise.
Value call_op(const Registry& registry, const std::string& op, Values arguments,
              const std::vector<std::string>& keywords, NumberDefaults defaults);

}  // namespace tl::host
