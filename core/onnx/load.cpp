#include "import.hpp"
#include "tl/onnx.hpp"

namespace tl {

Graph load_onnx(const Registry& registry, const std::filesystem::path& path, const Device& device) {
  onnx::Model model;
  tl_read_onnx(path, model);
  return onnx::import_model(registry, model, device);
}

}  // namespace tl
