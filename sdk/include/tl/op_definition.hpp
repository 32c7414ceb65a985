#pragma once

#include <tl/abi.h>

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "tl/op_schema.hpp"

namespace tl {

/// An op as the C ABI describes it, together with all the memory that the description points to.
class OpDefinition {
 public:
  /// Takes the function pointers from `callbacks`, and the rest from `schema`.
  OpDefinition(OpSchema schema, const tl_op_def& callbacks, std::vector<tl_kernel_def> kernels)
      : schema_(std::move(schema)), def_(callbacks) {
    for (const InputSchema& input : schema_.inputs) inputs_.items.push_back(to_abi(input));
    for (const AttributeSchema& attribute : schema_.attributes) {
      attributes_.items.push_back(to_abi(attribute));
    }
    for (const Sample& sample : schema_.samples) samples_.items.push_back(keep(sample));
    kernels_.items = std::move(kernels);

    def_.size = sizeof(def_);
    def_.flags = flag(!schema_.pure, TL_OP_IMPURE) |
                 flag(schema_.backward_reads_outputs, TL_OP_GRADIENT_READS_OUTPUTS) |
                 flag(schema_.surrogate_gradient, TL_OP_SURROGATE_GRADIENT) |
                 flag(schema_.rounds_numbers, TL_OP_ROUNDS_NUMBERS);
    def_.name = schema_.name.c_str();
    def_.summary = schema_.summary.c_str();
    def_.form = static_cast<std::int32_t>(schema_.form);
    def_.output_count = schema_.outputs;
    def_.builtin = static_cast<std::int32_t>(schema_.builtin);
    def_.compose_dtypes = schema_.dtypes.bits;
    inputs_.publish(def_.inputs, def_.input_count);
    attributes_.publish(def_.attributes, def_.attribute_count);
    kernels_.publish(def_.kernels, def_.kernel_count);
    samples_.publish(def_.samples, def_.sample_count);
  }

  OpDefinition(const OpDefinition&) = delete;
  OpDefinition& operator=(const OpDefinition&) = delete;

  const OpSchema& schema() const { return schema_; }
  const tl_op_def& abi() const { return def_; }

 private:
  template <class Def>
  struct Table {
    std::vector<Def> items;
    std::vector<const Def*> pointers;

    void publish(const Def* const*& list, std::int32_t& count) {
      for (Def& item : items) {
        item.size = sizeof(Def);
        pointers.push_back(&item);
      }
      list = pointers.data();
      count = static_cast<std::int32_t>(pointers.size());
    }
  };

  static std::uint32_t flag(bool on, std::uint32_t bit) { return on ? bit : 0; }

  static tl_input_def to_abi(const InputSchema& input) {
    return {.flags = flag(input.optional, TL_INPUT_OPTIONAL) |
                     flag(input.variadic, TL_INPUT_VARIADIC) |
                     flag(input.gradient == InputGradient::missing, TL_INPUT_NO_GRADIENT) |
                     flag(input.gradient == InputGradient::stopped, TL_INPUT_STOPS_GRADIENT) |
                     flag(!input.read_by_backward, TL_INPUT_GRADIENT_IGNORES_DATA),
            .name = input.name.c_str(),
            .dtypes = input.dtypes.bits,
            .default_value = input.default_value.abi(),
            .sample_low = input.range.low,
            .sample_high = input.range.high};
  }

  static tl_attribute_def to_abi(const AttributeSchema& attribute) {
    return {.flags = flag(attribute.is_required, TL_ATTRIBUTE_REQUIRED),
            .name = attribute.name.c_str(),
            .type = static_cast<std::int32_t>(attribute.type),
            .default_value = attribute.default_value.abi()};
  }

  tl_sample_def keep(const Sample& sample) {
    std::vector<tl_value>& shapes = sample_shapes_.emplace_back();
    for (const Shape& shape : sample.shapes) {
      shapes.push_back({.type = TL_VALUE_INTS,
                        .count = static_cast<std::uint32_t>(shape.size()),
                        .as = {.integers = shape.data()}});
    }
    return {
        .input_count = static_cast<std::int32_t>(shapes.size()),
        .attribute_count = static_cast<std::int32_t>(sample.attributes.size()),
        .shapes = shapes.data(),
        .attributes = sample_attributes_.emplace_back(detail::to_abi(sample.attributes)).data()};
  }

  OpSchema schema_;
  tl_op_def def_;
  Table<tl_input_def> inputs_;
  Table<tl_attribute_def> attributes_;
  Table<tl_kernel_def> kernels_;
  Table<tl_sample_def> samples_;
  std::vector<std::vector<tl_value>> sample_shapes_;
  std::vector<std::vector<tl_named_value>> sample_attributes_;
};

/// Each way of writing an op specialises this, for plugins and `Registry::add` alike, with
///
///     static std::unique_ptr<OpDefinition> define(const Op& op, const tl_op_def& lifetime);
///     static void* make_state(std::unique_ptr<Op> op, const tl_host* host, const char* folder);
///     static void destroy_state(void* state);
///
/// `lifetime` has the `create` and `destroy` callbacks to put in the definition.
template <class Op>
struct OpAdapter;

}  // namespace tl
