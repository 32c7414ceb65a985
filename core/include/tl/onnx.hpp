#pragma once

// ONNX models. Link tl::onnx. docs/onnx.md has the ops.

#include <filesystem>

#include "tl/graph.hpp"

namespace tl {

/// Refuses a model that it cannot run, and lists every reason. The weights go to `device`.
Graph load_onnx(const Registry& registry, const std::filesystem::path& path,
                const Device& device = cpu);

}  // namespace tl
