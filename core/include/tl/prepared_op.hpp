#pragma once

// Running an op as a guest: in the caller's memory, on its stream, and with no tape.
// docs/prepared-calls.md is the guide.

#include <memory>
#include <vector>

#include "tl/call.hpp"
#include "tl/embedding_only.hpp"
#include "tl/options.hpp"

namespace tl {

namespace core {
struct CompositeRecord;
struct PreparedOpState;
}  // namespace core

/// What a forward pass keeps for the backward one. The caller may replace any of its tensors with a
/// copy, or drop the whole: given an empty one, a backward pass runs the op again if it must.
struct Saved {
  Tensors outputs{};    ///< meta tensors, unless the backward pass reads them
  Attributes values{};  ///< the op's own, of which a tensor may be a view of an input or an output
  /// For an op that is differentiated through the ops that it calls: the record of those calls.
  std::shared_ptr<const core::CompositeRecord> calls{};
};

/// An op and its attributes, from `Registry::prepare`. It is cheap to copy, and any number of
/// threads may use one. After its plugin is reloaded, it goes on running the old version.
///
/// A buffer is a tensor to write to, such as one from `Registry::wrap`. It may have any strides,
/// but must not overlap itself, another buffer or anything that the call reads.
class PreparedOp {
 public:
  /// The outputs as meta tensors. It reads no elements, so the inputs may be meta tensors too.
  Tensors infer(const Operands& inputs) const;

  /// Writes each output to its buffer. Give `saved` if a backward pass may follow.
  void forward(const Operands& inputs, const Operands& outputs, const CallOptions& options = {},
               Saved* saved = nullptr) const;
  /// The same into new tensors, or for a view op into views of the inputs.
  Tensors call(const Operands& inputs, const CallOptions& options = {},
               Saved* saved = nullptr) const;

  /// From one upstream gradient for each output, writes each input's gradient to its buffer.
  /// std::nullopt stands for an upstream gradient of zeros, or for a gradient that is not wanted.
  void backward(const Operands& upstream, const Operands& inputs, const Saved& saved,
                const Operands& gradients, const CallOptions& options = {}) const;
  /// The same into new tensors, which may be views of `upstream`. Those not wanted are undefined.
  Tensors gradients(const Operands& upstream, const Operands& inputs, const Saved& saved,
                    const std::vector<bool>& wanted, const CallOptions& options = {}) const;

 private:
  friend class Registry;
  explicit PreparedOp(std::shared_ptr<const core::PreparedOpState> made)
      : state_(std::move(made)) {}
  const core::PreparedOpState& state() const;

  std::shared_ptr<const core::PreparedOpState> state_;
};

}  // namespace tl
