#pragma once

#include <tl/abi.h>

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include "base/small_vector.hpp"
#include "base/thread_state.hpp"
#include "tl/description.hpp"
#include "tl/value.hpp"

namespace tl::core {

/// The values of an op's attributes, in declared order. Calls, tapes and deferred loops share them.
struct AttributeValues : std::enable_shared_from_this<AttributeValues> {
  void set(std::size_t index, Value value) {
    values[index] = std::move(value);
    raw[index] = values[index].abi();
  }

  SmallVector<Value, 3> values;
  SmallVector<tl_value, 3> raw;
};

/// An op's definition, checked and ready to call.
struct Op {
  Op(const tl_op_def* source, std::string plugin);

  /// The declaration behind an input of a call; the last one stands for all the variadic inputs.
  const InputSchema& input(std::size_t index) const {
    return schema.inputs[std::min(index, schema.inputs.size() - 1)];
  }
  bool is_elementwise() const { return schema.form == Form::elementwise; }
  bool is_composed() const { return schema.form == Form::view || schema.form == Form::composite; }
  /// Only `tl-host check` needs these, so a fault in them does not stop the op from loading.
  std::vector<Sample> read_samples() const;

  tl_op_def def;              ///< used for its callbacks
  OpSchema schema;            ///< all that the op declares, read from `def` once
  OpDescription description;  ///< the part of the schema that a manifest holds
  std::vector<tl_kernel_def> kernels;
  std::shared_ptr<AttributeValues> defaults = std::make_shared<AttributeValues>();
  std::vector<const char*> attribute_names;
  bool stops_gradients = false;  ///< at every input
  /// Its number of inputs if it is pure and elementwise, with no check and one dtype. Otherwise -1.
  std::int64_t plain_inputs = -1;
  /// It is a composite op with no gradient of its own, so a tape records the ops that it calls.
  bool is_transparent = false;

  using KernelTable = std::array<const tl_kernel_def*, dtype_count>;
  KernelTable cpu_kernels{};
  KernelTable portable_kernels{};  ///< for "any" device
  std::map<std::string, KernelTable, std::less<>> device_kernels;
  /// Set once its plugin has been unloaded: the ops of that version, which it then goes on calling.
  std::atomic<const std::vector<std::unique_ptr<Op>>*> retired_with = nullptr;

  std::shared_ptr<const void> definition;  ///< for an in-process op, what `def` points into
  std::shared_ptr<void> state;
};

/// Notes that this thread is in an op's code, for crash reports. Null stands for the core's own.
struct Running {
  explicit Running(const Op* running)
      : op(this_thread.running, running),
        plugin(this_thread.plugin,
               running != nullptr ? running->description.plugin.c_str() : nullptr) {}

  ScopedValue<const Op*> op;
  ScopedValue<const char*> plugin;
};

/// A value as an attribute of the given type: 2 serves as 2.0, and as [2].
Value coerce_attribute(const AttributeSchema& attribute, const tl_value& value);

}  // namespace tl::core
