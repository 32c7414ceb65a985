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

  /// `out`, and then `grad_NAME` for each gradient asked for. A device may still be at work on
  /// them.
  std::vector<NamedTensor> run();

  void synchronize() const { registry_.synchronize(); }

 private:
  bool is_used(const std::string& input) const;
  void bind_values();
  void check_gradients() const;
  Tensor cotangent_for(const Tensor& output);

  const Registry& registry_;
  const RunOptions& options_;
  Device device_;
  Program program_;
  Bindings inputs_;
  DType default_dtype_ = DType::float32;
  Tensor cotangent_;
};

}  // namespace tl::host
