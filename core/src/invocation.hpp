#pragma once

#include <tl/abi.h>

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "callback.hpp"
#include "elementwise.hpp"
#include "op.hpp"
#include "storage.hpp"
#include "tl/tape.hpp"

namespace tl::core {

/// A step on a tape that is not a registered op.
struct OneOff {
  std::string name;
  /// Takes a gradient for each output. Empty to pass the gradient on as it is.
  std::function<Tensors(const Tensors& upstream, const Tensors& inputs)> backward;
  bool reads_inputs = true;
};

/// One call of an op: first its arguments, then its results, and at last its record on a tape.
struct Invocation {  // NOLINT(bugprone-exception-escape): moving a small_vector never allocates
  const Op* op = nullptr;  ///< null for a one-off
  const tl_kernel_def* kernel = nullptr;
  Accelerator* accelerator = nullptr;
  std::shared_ptr<const OneOff> one_off;
  DType dtype = DType::float32;  ///< the one that chose the kernel
  bool is_fused = false;         ///< its backward pass must be too, since its inputs may be recipes
  TensorList inputs;
  TensorList outputs;
  std::vector<Value> attributes;  ///< empty if all are the defaults
  std::vector<NamedValue> saved;

  const std::string& name() const { return op != nullptr ? op->description.name : one_off->name; }
  std::string input_name(std::size_t index) const;
  bool input_has(std::size_t index, std::uint32_t flag) const {
    return op != nullptr && (op->input(index).flags & flag) != 0;
  }
  bool has_backward_loop() const {
    return op->def.form == TL_FORM_ELEMENTWISE &&
           (accelerator != nullptr ? kernel->backward_trace != nullptr
                                   : kernel->backward_loop != nullptr);
  }
  const char* kernels_plugin() const {
    return kernel->op != nullptr
               ? static_cast<const Provided<tl_kernel_def>*>(kernel)->plugin.c_str()
               : op->description.plugin.c_str();
  }
  /// The dtype in which an elementwise kernel's loops take an input.
  DType loop_dtype(std::size_t index) const;
};

/// Matches arguments to the op's declaration, turns numbers into tensors, and picks the kernel.
Invocation bind(Runtime& runtime, const Op& op, std::span<const tl_value> operands,
                std::span<const tl_named_value> named);

/// An invocation as the C ABI shows it. The host's services get back here from the `tl_call`.
struct Call : tl_call {
  Call(Runtime& runtime, Invocation* forward, const Invocation& invocation);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  using Handles = boost::container::small_vector<tl_tensor*, 3>;
  static Handles handles(std::span<const Tensor> tensors);

  /// For an elementwise op, with its kernels' callbacks for one pass.
  Loop loop(const Invocation& invocation, tl_loop_fn tl_kernel_def::* function,
            tl_trace_fn tl_kernel_def::* trace) const;

  Invocation* running;  ///< null in a backward pass
  Handles input_handles;
  boost::container::small_vector<tl_value, 3> attribute_values;
};

/// Slots in which a plugin stores references, which are released unless they are taken.
class Results {
 public:
  explicit Results(std::size_t count) : slots_(count) {}
  ~Results() { std::for_each(slots_.begin(), slots_.end(), release); }
  Results(const Results&) = delete;
  Results& operator=(const Results&) = delete;

  tl_tensor** data() { return slots_.data(); }
  TensorList take();

 private:
  Call::Handles slots_;
};

inline std::span<const Tensor> as_span(const TensorList& list) {
  return {list.data(), list.size()};
}

/// Whether the list has this value, by its id.
inline bool holds(std::span<const Tensor> list, const Tensor& value) {
  return std::any_of(list.begin(), list.end(),
                     [&](const Tensor& item) { return item.defined() && item.id() == value.id(); });
}
inline bool holds(const TensorList& list, const Tensor& value) {
  return holds(as_span(list), value);
}

/// Rethrows the current Error with the op's name in front.
[[noreturn]] void rethrow_naming(const std::string& op, const Error& error);

}  // namespace tl::core
