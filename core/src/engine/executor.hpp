#pragma once

#include <span>

#include "engine/loop.hpp"

namespace tl::core {

/// Decides where a call's tensors come from and when its work is done. The same code thus runs an
/// op at once, only infers its shapes, or defers it to a fused pass.
class Executor {
 public:
  /// A row-major tensor, to be the output of something that is then submitted.
  virtual Tensor allocate(Place place, Dims shape, DType dtype) = 0;
  virtual void submit(const Launch& launch) = 0;
  /// Sums `terms` over the axes along which the contiguous `target` would broadcast to it. They
  /// share an inexact dtype, and `terms` is larger.
  virtual void submit_sum(const Tensor& target, const Tensor& terms) = 0;

  virtual bool computes() const { return true; }
  /// The caller's own stream for that device, if it gave one.
  virtual std::optional<void*> stream(const Accelerator& /*device*/) const { return std::nullopt; }

 protected:
  ~Executor() = default;
};

/// Does the work now.
class EagerExecutor final : public Executor {
 public:
  EagerExecutor() = default;
  /// It refuses options that the device cannot honour.
  EagerExecutor(Place place, const CallOptions& options);

  Tensor allocate(Place place, Dims shape, DType dtype) override {
    return core::allocate(place, shape, dtype, place == place_ ? options_.scratch : nullptr);
  }
  void submit(const Launch& launch) override;
  void submit_sum(const Tensor& target, const Tensor& terms) override;
  std::optional<void*> stream(const Accelerator& device) const override {
    return &device == place_.accelerator ? options_.stream : std::nullopt;
  }

 private:
  Place place_;
  CallOptions options_;
};

/// Makes meta tensors, and does no work.
class ShapeExecutor final : public Executor {
 public:
  Tensor allocate(Place place, Dims shape, DType dtype) override {
    return make_meta(place, shape, dtype);
  }
  void submit(const Launch& /*launch*/) override {}
  void submit_sum(const Tensor& /*target*/, const Tensor& /*terms*/) override {}
  bool computes() const override { return false; }
};

extern constinit EagerExecutor default_executor;
extern constinit ShapeExecutor shape_executor;

/// For the entry points of the API and of the host services, which pass it down from there.
inline Executor& current_executor() {
  return this_thread.executor != nullptr ? *this_thread.executor : default_executor;
}

/// Runs launches of one non-empty shape in a single pass over memory. Each may read the outputs of
/// those before it. `name` is for a device's errors.
void run_pass(Executor& executor, Place place, Dims shape, std::span<const Launch> launches,
              const char* name);

}  // namespace tl::core
