#pragma once

// What the engine runs: elementwise loops over tensors.

#include <boost/container/static_vector.hpp>
#include <optional>

#include "base/callback.hpp"
#include "loading/op.hpp"
#include "tensor/storage.hpp"

namespace tl::core {

/// One pass of an elementwise op, or one of the engine's own loops.
struct Loop {
  const char* name;     ///< its address tells one op from another
  tl_loop_fn function;  ///< for the CPU, and to check the trace against
  tl_trace_fn trace;    ///< for any other device
  DType dtype;
  const Op* op = nullptr;  ///< null for the engine's own
  const AttributeValues* attributes = nullptr;

  /// A copy needs no function, since the engine converts operands on their way in and out.
  bool is_copy() const { return op == nullptr && function == nullptr; }
  void* state() const { return op != nullptr ? op->state.get() : nullptr; }
  const tl_value* values() const { return op != nullptr ? attributes->raw.data() : nullptr; }
  void call(const tl_host* host, std::int64_t count, const void* const* inputs,
            void* const* outputs) const {
    const Running running(op);
    const tl_loop raw{sizeof(tl_loop), host, state(), values(), count, inputs, outputs};
    call_plugin(function, &raw);
  }
};

/// A borrowed input or output of a loop. By default it is absent, and the loop gets a null pointer.
struct LoopOperand {
  LoopOperand() = default;
  LoopOperand(Block& given, DType in_loop)
      : tensor(&given), id(given.id), stored(given.element_type()), computed(in_loop) {}
  LoopOperand(const Tensor& given, DType in_loop) {
    if (given.defined()) *this = {block(given), in_loop};
  }

  bool is_absent() const { return id == 0; }

  /// In a fused pass, null for an output that is not stored. A later loop reads that output through
  /// a recipe with the same id.
  Block* tensor = nullptr;
  std::uint64_t id = 0;
  DType stored{};    ///< the tensor's dtype
  DType computed{};  ///< the dtype in which the loop reads or writes it
};

/// A backward loop also reads the upstream gradient.
inline constexpr std::size_t max_loop_operands = TL_MAX_LOOP_INPUTS + 1;
using LoopOperands = boost::container::static_vector<LoopOperand, max_loop_operands>;

/// The failure of deferred work, which comes to light during some later op.
struct DeferredError : Error {
  DeferredError(const std::string& op, std::size_t work_label, const Error& error)
      : Error(error.kind(), "[" + op + "] " + error.what()), label(work_label) {}

  std::size_t label;
};

/// A loop with its operands. The outputs have one shape, to which the inputs broadcast. On a
/// device, an input on the CPU is a single number.
struct Launch {
  explicit Launch(const Loop& what) : loop(what) {}

  /// Its first output, before it is deferred.
  Block& result() const {
    std::size_t i = 0;
    while (outputs[i].tensor == nullptr) ++i;
    return *outputs[i].tensor;
  }

  /// Runs part of this launch's work. If it was deferred, an error then names it.
  auto attributing_errors(const auto& work) const try {
    return work();
  } catch (const Error& error) {
    if (!label) throw;
    throw DeferredError(loop.name, *label, error);
  }

  Loop loop;
  LoopOperands inputs;
  LoopOperands outputs;
  std::optional<std::size_t> label;  ///< set if it was deferred
};

}  // namespace tl::core
