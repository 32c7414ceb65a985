#pragma once

#include <tl/abi.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tl/dtype.hpp"
#include "tl/value.hpp"

namespace tl {

enum class Form : std::int32_t {
  general = TL_FORM_GENERAL,
  elementwise = TL_FORM_ELEMENTWISE,
  view = TL_FORM_VIEW,
  composite = TL_FORM_COMPOSITE,
};

/// Work that a host can do itself inside a fused pass. abi.h specifies each kind.
enum class Builtin : std::int32_t {
  none = TL_BUILTIN_NONE,
  cast = TL_BUILTIN_CAST,
  sum = TL_BUILTIN_SUM,
  mean = TL_BUILTIN_MEAN,
};

enum class InputGradient : std::uint8_t {
  flows,
  missing,  ///< asking for it is an error
  stopped,  ///< the input is a constant by design
};

/// From `low` up to but not including `high`. Empty by default.
struct Range {
  double low = 0;
  double high = 0;
};

/// A call that an op takes, for `tl-host check` to try.
struct Sample {
  std::vector<Shape> shapes;  ///< of its inputs
  Attributes attributes{};
};

struct InputSchema {
  std::string name;
  DTypes dtypes{};  ///< empty for the inputs that share the op's dtype
  bool optional = false;
  Value default_value = std::nullopt;  ///< a number that stands in for an optional input
  bool variadic = false;
  InputGradient gradient = InputGradient::flows;
  bool read_by_backward = true;  ///< if false, a tape keeps only its shape and dtype
  Range range{};                 ///< where `tl-host check` draws its elements from
};

struct AttributeSchema {
  /// An attribute whose type is that of its default.
  AttributeSchema(std::string attribute_name, Value value)
      : name(std::move(attribute_name)), type(value.type()), default_value(std::move(value)) {}

  static AttributeSchema optional(std::string name, ValueType type) {
    AttributeSchema attribute(std::move(name), std::nullopt);
    attribute.type = type;
    return attribute;
  }

  static AttributeSchema required(std::string name, ValueType type) {
    AttributeSchema attribute = optional(std::move(name), type);
    attribute.is_required = true;
    return attribute;
  }

  std::string name;
  ValueType type;
  Value default_value;
  bool is_required = false;
};

/// All that the host knows of an op without running it.
struct OpSchema {
  std::string name;
  std::string summary;
  Form form = Form::general;
  std::vector<InputSchema> inputs;
  std::vector<AttributeSchema> attributes;
  int outputs = 1;
  DTypes dtypes = DType::float32;
  /// Where a CustomOp's `forward` and `backward` run. "any" says that they only call the host.
  std::vector<std::string> devices{"cpu"};
  bool takes_strides = false;  ///< if false, its kernels get contiguous tensors
  bool pure = true;            ///< if false, the host never runs it again to rebuild a context
  bool backward_reads_outputs = false;
  bool portable_backward = false;  ///< backward only calls other ops: any device, any strides
  bool surrogate_gradient = false;
  std::vector<std::string> calls;  ///< the other plugins whose ops it uses
  std::vector<Sample> samples;     ///< for `tl-host check`, if it takes only some shapes
  bool rounds_numbers = false;     ///< as in a formula's OpInfo
  Builtin builtin = Builtin::none;
};

/// The names that inputs have when their author gives none: x; or a, b, c...
inline std::vector<InputSchema> unnamed_inputs(int count) {
  constexpr int letters = 26;
  std::vector<InputSchema> inputs;
  inputs.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) {
    inputs.push_back({.name = count == 1         ? "x"
                              : count <= letters ? std::string(1, static_cast<char>('a' + i))
                                                 : std::string("x").append(std::to_string(i))});
  }
  return inputs;
}

}  // namespace tl
