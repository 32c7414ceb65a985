#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "op.hpp"

namespace tl::core {

class Runtime;

/// Opens the best of a plugin's libraries, compares it with the manifest, and makes its ops'
/// state. Returns the ops in the manifest's order; on failure, none remains.
std::vector<std::unique_ptr<Op>> load_ops(const Runtime& runtime, const InstalledPlugin& plugin,
                                          InstructionSet widest);

}  // namespace tl::core
