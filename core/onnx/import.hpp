#pragma once

#include "model.hpp"

namespace tl::onnx {

/// A model's graph with no weights in it, which cannot be run.
struct Outline {
  Graph graph;
  std::vector<std::string> problems;  ///< all that stops the model from running, a line each
};

Outline outline_model(const Registry& registry, Model& model);

/// Frees the model's copy of each weight as it goes.
Graph import_model(const Registry& registry, Model& model, const Device& device);

}  // namespace tl::onnx
