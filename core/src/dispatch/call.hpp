#pragma once

#include <algorithm>
#include <functional>

#include "engine/executor.hpp"

namespace tl::core {

/// What a tape holds in place of an op, for an operation that is not in the registry.
struct CustomRecord {
  std::string name;
  /// Takes a gradient for each output. Empty to pass the gradient on as it is.
  std::function<Tensors(const Tensors& upstream, const Tensors& inputs)> backward;
  bool reads_inputs = true;
};

/// One call of an op: its bound arguments, then its results, and at last its record on a tape.
struct Call {  // NOLINT(bugprone-exception-escape): moving a small_vector never allocates
  const std::string& name() const { return op != nullptr ? op->description.name : custom->name; }
  std::string input_name(std::size_t index) const;
  InputGradient gradient_of(std::size_t input) const {
    return op != nullptr ? op->input(input).gradient : InputGradient::flows;
  }
  bool backward_reads(std::size_t input) const {
    return op != nullptr ? op->input(input).read_by_backward : custom->reads_inputs;
  }
  bool is_elementwise() const { return op != nullptr && op->is_elementwise(); }
  bool has_backward_loop() const {
    return is_elementwise() && (place.accelerator != nullptr ? kernel->backward_trace != nullptr
                                                             : kernel->backward_loop != nullptr);
  }
  const char* kernels_plugin() const {
    return kernel->op != nullptr
               ? static_cast<const Provided<tl_kernel_def>*>(kernel)->plugin.c_str()
               : op->description.plugin.c_str();
  }
  const AttributeValues& attribute_values() const {
    return attributes ? *attributes : *op->defaults;
  }
  /// These two are for an elementwise op. The second is the dtype in which its loops take an input.
  Loop loop(Pass pass) const;
  DType loop_dtype(std::size_t index) const;

  const Op* op = nullptr;  ///< null for a custom record
  const tl_kernel_def* kernel = nullptr;
  Place place;
  std::shared_ptr<const CustomRecord> custom;
  DType dtype = DType::float32;  ///< the one that chose the kernel
  bool is_deferred = false;      ///< its backward pass must be too, since its inputs may be recipes
  TensorList inputs;
  TensorList outputs;
  std::shared_ptr<const AttributeValues> attributes;  ///< null if all are the defaults
  std::vector<NamedValue> saved;
};

/// A list as the C ABI's array of references, in which a plugin can store new ones.
inline tl_tensor** handles(const TensorList& list) {
  static_assert(std::is_standard_layout_v<Tensor> && sizeof(Tensor) == sizeof(void*));
  return reinterpret_cast<tl_tensor**>(const_cast<Tensor*>(list.data()));
}

/// A call as the C ABI shows it. The host's services get back here from the `tl_call`.
struct AbiCall : tl_call {
  /// `forward` is null in a backward pass.
  AbiCall(const Call& call, Call* forward);

  Call* forward_call;
};

// A result's slot starts out undefined, or with the caller's buffer. These keep a buffer that the
// result can be computed in. Otherwise they put a new tensor there, for the caller to copy from.
void provide_for_loop(Executor& executor, Tensor& slot, Place place, Dims shape, DType dtype);
/// A general kernel may assume that its output is contiguous and aligned, as a new tensor is.
void provide_for_kernel(Executor& executor, Tensor& slot, const Tensor& like);

/// Copies each tensor that has strides, if the call has a general kernel that does not take them.
void make_contiguous_for_kernel(Executor& executor, const Call& call, TensorList& tensors);

/// Whether the list has this value, by its id.
inline bool holds(std::span<const Tensor> list, const Tensor& value) {
  return std::ranges::any_of(
      list, [&](const Tensor& item) { return item.defined() && item.id() == value.id(); });
}

/// Throws the error again, with a name in front.
[[noreturn]] void rethrow_naming(const std::string& name, const Error& error);

/// Marks a call as in progress on this thread. Ops call ops, so these form a stack.
class CallFrame {
 public:
  explicit CallFrame(const Op* op)
      : op_(op), depth_(caller_ != nullptr ? caller_->depth_ + 1 : 1) {}

  int depth() const { return depth_; }
  /// Puts the name in front of any error of the work, unless a call of the same op further out
  /// will.
  auto run(const std::string& name, const auto& work) const try {
    return work();
  } catch (const Error& error) {
    rethrow(name, error);
  }
  [[noreturn]] void rethrow(const std::string& name, const Error& error) const;

 private:
  const CallFrame* caller_ = this_thread.frame;
  const Op* op_;
  int depth_;
  ScopedValue<const CallFrame*> innermost_{this_thread.frame, this};
};

}  // namespace tl::core
