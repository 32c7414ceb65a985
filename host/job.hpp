#pragma once

#include <optional>
#include <vector>

#include "commands.hpp"
#include "language/evaluate.hpp"
#include "tl/files.hpp"

namespace tl::host {

/// A program with its inputs loaded and checked, ready to run any number of times.
class Job {
 public:
  Job(const Registry& registry, const RunOptions& options);

  /// `out`, and then `grad_NAME` for each gradient asked for.
  std::vector<NamedTensor> run();

 private:
  void bind_values();
  void check_gradients() const;
  Tensor cotangent_for(const Tensor& output);

  const Registry& registry_;
  const RunOptions& options_;
  Program program_;
  Bindings inputs_;
  DType default_dtype_ = DType::float32;
  Tensor cotangent_;
};

}  // namespace tl::host
