#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "tl/op_definition.hpp"
#include "tl/plugin.hpp"

namespace tl {

/// A broadcasting op on floats, from `f(a, b)` and `df(a, b, g) -> {da, db}` over plain numbers.
/// Both are called from several threads at once.
class BinaryCustomOp {
 public:
  template <class Function>
  BinaryCustomOp(std::string name, const Function& f)
      : name_(std::move(name)),
        float32_{.forward = forward_loop<float>(f)},
        float64_{.forward = forward_loop<double>(f)} {}

  template <class Function, class Derivative>
  BinaryCustomOp(std::string name, const Function& f, const Derivative& df)
      : BinaryCustomOp(std::move(name), f) {
    float32_.backward = backward_loop<float>(df);
    float64_.backward = backward_loop<double>(df);
  }

  virtual ~BinaryCustomOp() = default;

  std::unique_ptr<OpDefinition> define(const tl_op_def& lifetime) const {
    return std::make_unique<OpDefinition>(
        OpSchema{.name = name_, .form = Form::elementwise, .inputs = unnamed_inputs(2)}, lifetime,
        std::vector{kernel<&BinaryCustomOp::float32_>(TL_FLOAT32),
                    kernel<&BinaryCustomOp::float64_>(TL_FLOAT64)});
  }

 private:
  using Loop = std::function<void(const tl_loop&)>;
  struct Loops {
    Loop forward;
    Loop backward;
  };

  template <class T, class Function>
  static Loop forward_loop(const Function& f) {
    return [f](const tl_loop& loop) {
      const auto* a = static_cast<const T*>(loop.inputs[0]);
      const auto* b = static_cast<const T*>(loop.inputs[1]);
      auto* out = static_cast<T*>(loop.outputs[0]);
      for (std::int64_t i = 0; i < loop.count; ++i) out[i] = static_cast<T>(f(a[i], b[i]));
    };
  }

  template <class T, class Derivative>
  static Loop backward_loop(const Derivative& df) {
    return [df](const tl_loop& loop) {
      const auto* a = static_cast<const T*>(loop.inputs[0]);
      const auto* b = static_cast<const T*>(loop.inputs[1]);
      const auto* upstream = static_cast<const T*>(loop.inputs[2]);
      auto* a_gradient = static_cast<T*>(loop.outputs[0]);
      auto* b_gradient = static_cast<T*>(loop.outputs[1]);
      for (std::int64_t i = 0; i < loop.count; ++i) {
        const auto [da, db] = df(a[i], b[i], upstream[i]);
        if (a_gradient != nullptr) a_gradient[i] = static_cast<T>(da);
        if (b_gradient != nullptr) b_gradient[i] = static_cast<T>(db);
      }
    };
  }

  template <Loops BinaryCustomOp::* Typed, Loop Loops::* Pass>
  static tl_status entry(const tl_loop* loop) {
    const Loops& loops = static_cast<const BinaryCustomOp*>(loop->state)->*Typed;
    return detail::guard(loop->host, [&] { (loops.*Pass)(*loop); });
  }

  template <Loops BinaryCustomOp::* Typed>
  tl_kernel_def kernel(tl_dtype dtype) const {
    return {.device = "cpu",
            .dtypes = TL_DTYPE_BIT(dtype),
            .forward_loop = entry<Typed, &Loops::forward>,
            .backward_loop = (this->*Typed).backward ? entry<Typed, &Loops::backward> : nullptr,
            .loop_output = dtype};
  }

  std::string name_;
  Loops float32_;
  Loops float64_;
};

template <std::derived_from<BinaryCustomOp> Op>
struct OpAdapter<Op> {
  static std::unique_ptr<OpDefinition> define(const BinaryCustomOp& op, const tl_op_def& lifetime) {
    return op.define(lifetime);
  }
  static void* make_state(std::unique_ptr<BinaryCustomOp> op, const tl_host* /*host*/,
                          const char* /*folder*/) {
    return op.release();
  }
  static void destroy_state(void* state) { delete static_cast<BinaryCustomOp*>(state); }
};

}  // namespace tl
