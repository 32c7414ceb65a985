#pragma once

#include <tl/abi.h>

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include "thread_state.hpp"
#include "tl/description.hpp"
#include "tl/value.hpp"

namespace tl::core {

/// An op's definition, checked and ready to call.
struct Op {
  Op(const tl_op_def* source, std::string plugin);
  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;

  /// The declaration behind an input of a call; the last one stands for all the variadic inputs.
  const tl_input_def& input(std::size_t index) const {
    return inputs[std::min(index, inputs.size() - 1)];
  }
  bool is_composed() const { return def.form == TL_FORM_VIEW || def.form == TL_FORM_COMPOSITE; }

  tl_op_def def;
  std::vector<tl_input_def> inputs;
  std::vector<tl_attribute_def> attributes;
  std::vector<tl_kernel_def> kernels;
  std::vector<Value> defaults;
  std::vector<tl_value> raw_defaults;
  bool stops_gradients = false;  ///< at every input
  bool is_plain = false;  ///< elementwise and pure, with no check, attribute or dtype to see to
  std::vector<const char*> attribute_names;
  DTypes dtypes;  ///< what it takes on one device or another

  using KernelTable = std::array<const tl_kernel_def*, dtype_count>;
  KernelTable cpu_kernels{};
  KernelTable portable_kernels{};  ///< for "any" device
  std::map<std::string, KernelTable, std::less<>> device_kernels;
  OpDescription description;
  /// Set once its plugin has been unloaded: the ops of that version, which it then goes on calling.
  std::atomic<const std::vector<std::unique_ptr<Op>>*> retired_with = nullptr;

  std::shared_ptr<const void> definition;  ///< for an in-process op, what `def` points into
  std::shared_ptr<void> state;
};

/// Notes that this thread is in an op's code. Null is the core's own.
struct Running {
  explicit Running(const Op* running)
      : op(this_thread.running, running),
        plugin(this_thread.plugin,
               running != nullptr ? running->description.plugin.c_str() : nullptr) {}

  Setting<const Op*> op;
  Setting<const char*> plugin;
};

OpSchema schema_of(const Op& op);

/// A value as an attribute of the given type: 2 serves as 2.0, and as [2].
Value coerce_attribute(const tl_attribute_def& attribute, const tl_value& value);

}  // namespace tl::core
