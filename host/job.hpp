#pragma once

#include <optional>
#include <vector>

#include "commands.hpp"
#include "model.hpp"
#include "tl/graph.hpp"
#include "tl/tape.hpp"

namespace tl::host {

/// A program with its inputs loaded and checked, ready to run any number of times.
class Job {
 public:
  /// `model` is the program's file, if the caller has read it already.
  Job(const Registry& registry, const RunOptions& options, std::optional<onnx::Model> model = {});

  /// The outputs, and then `grad_NAME` for each gradient asked for. A device may still be at work
  /// on them.
  std::vector<NamedTensor> run();

  void synchronize() const { registry_.synchronize(); }

  Graph graph;
  Bindings inputs;
  GraphOptions graph_options;

 private:
  void load_expression();
  void load_model(onnx::Model model);
  void check_gradients() const;
  Tensors gradients(const GraphResults& results, const Tape& tape);
  Tensor cotangent_for(const Tensor& output);

  const Registry& registry_;
  const RunOptions& options_;
  Device device_;
  Tensor cotangent_;
};

}  // namespace tl::host
