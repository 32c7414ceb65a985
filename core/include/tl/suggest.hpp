#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tl/embedding_only.hpp"

namespace tl {

/// "; did you mean 'x'?" if a candidate is a few keystrokes from `typed`, and otherwise "".
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& candidates);

}  // namespace tl
