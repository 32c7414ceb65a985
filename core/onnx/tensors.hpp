#pragma once

#include "model.hpp"

namespace tl::onnx {

std::string type_name(ElementType type);
/// Fails for a type that tl lacks.
DType to_dtype(ElementType type);

/// Refuses what `load_tensor` would, without reading the elements.
void check_tensor(const StoredTensor& stored, const std::filesystem::path& model);
Tensor load_tensor(const Registry& registry, const StoredTensor& stored,
                   const std::filesystem::path& model);

}  // namespace tl::onnx
