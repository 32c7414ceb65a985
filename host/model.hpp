#pragma once

#include <string>

#include "../core/onnx/import.hpp"

namespace tl::host {

bool is_model_file(const std::string& argument);
onnx::Model read_model(const std::string& path);

}  // namespace tl::host
