#pragma once

// The one way in which an op runs. Registry::call, PreparedOp and a plugin's calls all come here.

#include "dispatch/call.hpp"
#include "loading/runtime.hpp"
#include "tl/prepared_op.hpp"

namespace tl::core {

using ValueList = std::span<const tl_value>;

/// An op with its attributes checked, ready for any number of calls.
class PreparedCall {
 public:
  /// `named` may also give inputs. `operand_count` is the number of the others, if that is known.
  PreparedCall(Runtime& registry, const Op& found, std::span<const tl_named_value> named,
               std::size_t operand_count = 0)
      : runtime(registry), op(found) {
    if (!named.empty() || !op.schema.attributes.empty()) read_named(named, operand_count);
  }

  /// Matches operands to the op's inputs, turns numbers into tensors, and picks the kernel.
  Call bind(Executor& executor, ValueList operands) const;

  /// Runs the op with this thread's executor, and records it on the open tapes. `outputs` may start
  /// out with the caller's buffers. With `saved`, a backward pass may follow.
  void forward(ValueList operands, std::span<Tensor> outputs, Saved* saved = nullptr) const {
    if (saved != nullptr || outputs[0].defined() || !forward_unbound(operands, nullptr, outputs[0]))
      forward_bound(operands, outputs, saved);
  }

  /// Binding a plain op of a few CPU elements would take longer than running it, so this takes it
  /// straight to the engine's short path. It returns false for any other call. A `buffer` takes the
  /// place of `result`, and is never recorded.
  bool forward_unbound(ValueList operands, const tl_value* buffer, Tensor& result) const;

  Runtime& runtime;
  const Op& op;

 private:
  void read_named(std::span<const tl_named_value> named, std::size_t operand_count);
  void record_unbound(ValueList operands, const tl_kernel_def& kernel, const Tensor& result) const;
  void forward_bound(ValueList operands, std::span<Tensor> outputs, Saved* saved) const;

  std::shared_ptr<const AttributeValues> attributes_;  // null if all are the defaults
  std::vector<std::pair<std::size_t, Value>> named_inputs_;
};

struct ElementwiseOutput {
  SmallShape shape;
  DType dtype;
};

/// Inference makes no tensor for an elementwise op, so that a small one allocates only its result.
ElementwiseOutput infer_elementwise(Call& call);
/// A meta tensor for each output. One whose shape depends on the data is undefined.
TensorList infer_general(Call& call);

using Wanted = SmallVector<std::uint8_t, 8>;

/// Gives a finished call's gradients, for the wanted inputs. `gradients` may start out with the
/// caller's buffers. A deferred call needs a LazyQueue, and any other must not have one.
void run_backward(Executor& executor, const Call& call, const TensorList& upstream,
                  const Wanted& wanted, TensorList& gradients);

}  // namespace tl::core
