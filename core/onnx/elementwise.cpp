#include <array>

#include "operator.hpp"
#include "tensors.hpp"

namespace tl::onnx {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Kernel calling(const char* op, Attributes attributes = {}) {
  return [op, attributes = std::move(attributes)](const Arguments& in) {
    return in.registry.call(op, in.all(), attributes);
  };
}

/// For an op of several steps on one input, which must round only once.
Kernel in_steps(std::function<Tensor(const Tensor&)> steps) {
  return [steps = std::move(steps)](const Arguments& in) {
    return as_dtype(steps(widened(in[0])), in[0].dtype());
  };
}

template <Tensor (*Combine)(Operand, Operand)>
Kernel read_fold(NodeReader& /*node*/) {
  return [](const Arguments& in) {
    Tensor result = in[0];
    for (std::size_t i = 1; i < in.size(); ++i) result = Combine(result, in[i]);
    return result;
  };
}

template <bool IsMean>
Kernel read_total(NodeReader& /*node*/) {
  return [](const Arguments& in) {
    const auto term = [&](std::size_t i) { return as_dtype(in[i], compute_dtype(in[i].dtype())); };
    Tensor total = term(0);
    for (std::size_t i = 1; i < in.size(); ++i) total += term(i);
    return as_dtype(IsMean ? total / in.size() : total, in[0].dtype());
  };
}

/// The exponent may have a dtype of its own, and the result has the base's.
Kernel read_pow(NodeReader& /*node*/) {
  return [](const Arguments& in) {
    const auto [base, exponent] = std::pair(in[0].dtype(), in[1].dtype());
    const bool are_whole = dtypes::integers.contains(base) && dtypes::integers.contains(exponent);
    const DType common = base == exponent ? base : are_whole ? DType::int64 : DType::float64;
    return as_dtype(pow(as_dtype(in[0], common), as_dtype(in[1], common)), base);
  };
}

Kernel read_mod(NodeReader& node) {
  if (node.flag("fmod")) return calling("binary.rem");
  return [](const Arguments& in) {
    const Tensor rest = in[0] % in[1];
    const Tensor signs_differ = logical_and(not_equal(rest, 0), not_equal(rest < 0, in[1] < 0));
    Tensor result = where(signs_differ, rest + in[1], rest);
    if (!dtypes::floats.contains(result.dtype())) return result;
    return where(in[1] < 0, -(0 - result), result + 0);  // a zero takes the divisor's sign too
  };
}

/// A bound that is left out is the dtype's last finite number, so an infinity is clipped too.
/// Before opset 11 it is float32's.
Kernel read_clip(NodeReader& node) {
  return [low = node.optional<double>("min"), high = node.optional<double>("max"),
          widest = node.opset < 11 ? DType::float32 : DType::float64](const Arguments& in) {
    const DType dtype = in[0].dtype();
    const double largest = std::min(largest_finite(dtype), largest_finite(widest));
    const auto bound = [&](std::size_t index, std::optional<double> attribute,
                           double last) -> Value {
      if (in[index].defined()) return in[index];
      if (attribute)
        return cast(in.registry.full({}, *attribute, DType::float32, in[0].device()), dtype);
      return dtypes::floats.contains(dtype) ? Value(last) : std::nullopt;
    };
    return clip(in[0], bound(1, low, -largest), bound(2, high, largest));
  };
}

void ignore_float8_options(NodeReader& node) {
  node.ignore("saturate");
  node.ignore("round_mode");
}

Kernel read_cast(NodeReader& node) {
  ignore_float8_options(node);
  return [to = to_dtype(node.required<std::int64_t>("to"))](const Arguments& in) {
    return as_dtype(in[0], to);
  };
}

Kernel read_cast_like(NodeReader& node) {
  ignore_float8_options(node);
  return [](const Arguments& in) { return as_dtype(in[0], in[1].dtype()); };
}

Kernel read_is_inf(NodeReader& node) {
  const bool finds_negative = node.flag("detect_negative", true);
  const bool finds_positive = node.flag("detect_positive", true);
  return [=](const Arguments& in) {
    return logical_or(logical_and(equal(in[0], -infinity), finds_negative),
                      logical_and(equal(in[0], infinity), finds_positive));
  };
}

Kernel read_selu(NodeReader& node) {
  return calling("activations.selu", {{"alpha", node.real("alpha", 1.67326319217681884765625)},
                                      {"gamma", node.real("gamma", 1.05070102214813232421875)}});
}

Kernel read_hard_sigmoid(NodeReader& node) {
  return calling("activations.hard_sigmoid",
                 {{"alpha", node.real("alpha", 0.2F)}, {"beta", node.real("beta", 0.5)}});
}

Kernel read_gelu(NodeReader& node) {
  const bool is_exact = node.choice("approximate", {"none", "tanh"}) == "none";
  return calling(is_exact ? "activations.gelu_erf" : "activations.gelu");
}

Kernel read_swish(NodeReader& node) {
  const double alpha = node.real("alpha", 1);
  if (alpha == 1) return calling("activations.swish");
  return in_steps([=](const Tensor& x) { return x * sigmoid(alpha * x); });
}

Kernel read_celu(NodeReader& node) {
  return in_steps([alpha = node.real("alpha", 1)](const Tensor& x) {
    return where(x > 0, x, alpha * expm1(clip(x, std::nullopt, 0) / alpha));
  });
}

Kernel read_prelu(NodeReader& /*node*/) {
  return [](const Arguments& in) { return where(in[0] > 0, in[0], in[0] * in[1]); };
}

Kernel read_thresholded_relu(NodeReader& node) {
  return in_steps(
      [alpha = node.real("alpha", 1)](const Tensor& x) { return where(x > alpha, x, 0); });
}

Kernel read_shrink(NodeReader& node) {
  return in_steps([bias = node.real("bias", 0), edge = node.real("lambd", 0.5)](const Tensor& x) {
    return where(x < -edge, x + bias, where(x > edge, x - bias, 0));
  });
}

Kernel read_softsign(NodeReader& /*node*/) {
  return in_steps([](const Tensor& x) { return x / (1 + abs(x)); });
}

/// Opsets 9 to 12 allow integers.
Kernel read_erf(NodeReader& /*node*/) {
  return in_steps([](const Tensor& x) { return erf(x); });
}

Kernel read_tan(NodeReader& /*node*/) {
  return in_steps([](const Tensor& x) { return sin(x) / cos(x); });
}

/// Lets an op's name be a template argument.
template <std::size_t Size>
struct OpName {
  constexpr OpName(const char (&name)[Size]) { std::copy_n(name, Size, text); }
  char text[Size]{};
};

template <OpName Name>
Kernel same_as(NodeReader& /*node*/) {
  return calling(Name.text);
}

Kernel read_leaky_relu(NodeReader& node) {
  return calling("activations.leaky_relu", {{"alpha", node.real("alpha", 0.01F)}});
}

Kernel read_elu(NodeReader& node) {
  return calling("activations.elu", {{"alpha", node.real("alpha", 1)}});
}

constexpr std::array elementwise = std::to_array<Operator>({
    {"Abs", 1, 1, same_as<"unary.abs">},
    {"Add", 2, 2, same_as<"binary.add">},
    {"And", 2, 2, same_as<"binary.logical_and">},
    {"Cast", 1, 1, read_cast},
    {"CastLike", 2, 2, read_cast_like},
    {"Ceil", 1, 1, same_as<"unary.ceil">},
    {"Celu", 1, 1, read_celu},
    {"Clip", 1, 3, read_clip},
    {"Cos", 1, 1, same_as<"unary.cos">},
    {"Div", 2, 2, same_as<"binary.div">},
    {"Elu", 1, 1, read_elu},
    {"Equal", 2, 2, same_as<"binary.equal">},
    {"Erf", 1, 1, read_erf},
    {"Exp", 1, 1, same_as<"unary.exp">},
    {"FMA", 3, 3, same_as<"binary.fma">},
    {"Floor", 1, 1, same_as<"unary.floor">},
    {"Gelu", 1, 1, read_gelu},
    {"Greater", 2, 2, same_as<"binary.greater">},
    {"GreaterOrEqual", 2, 2, same_as<"binary.greater_equal">},
    {"HardSigmoid", 1, 1, read_hard_sigmoid},
    {"HardSwish", 1, 1, same_as<"activations.hard_swish">},
    {"IsInf", 1, 1, read_is_inf},
    {"IsNaN", 1, 1, same_as<"unary.isnan">},
    {"LeakyRelu", 1, 1, read_leaky_relu},
    {"Less", 2, 2, same_as<"binary.less">},
    {"LessOrEqual", 2, 2, same_as<"binary.less_equal">},
    {"Log", 1, 1, same_as<"unary.log">},
    {"Max", 1, many, read_fold<maximum>},
    {"Mean", 1, many, read_total<true>},
    {"Min", 1, many, read_fold<minimum>},
    {"Mish", 1, 1, same_as<"activations.mish">},
    {"Mod", 2, 2, read_mod},
    {"Mul", 2, 2, same_as<"binary.mul">},
    {"Neg", 1, 1, same_as<"unary.neg">},
    {"Not", 1, 1, same_as<"unary.logical_not">},
    {"Or", 2, 2, same_as<"binary.logical_or">},
    {"PRelu", 2, 2, read_prelu, 1, /*first_opset=*/7},
    {"Pow", 2, 2, read_pow},
    {"Reciprocal", 1, 1, same_as<"unary.reciprocal">},
    {"Relu", 1, 1, same_as<"activations.relu">},
    {"Round", 1, 1, same_as<"unary.round">},
    {"Selu", 1, 1, read_selu, 1, /*first_opset=*/6},
    {"Shrink", 1, 1, read_shrink},
    {"Sigmoid", 1, 1, same_as<"activations.sigmoid">},
    {"Sign", 1, 1, same_as<"unary.sign">},
    {"Sin", 1, 1, same_as<"unary.sin">},
    {"Softplus", 1, 1, same_as<"activations.softplus">},
    {"Softsign", 1, 1, read_softsign},
    {"Sqrt", 1, 1, same_as<"unary.sqrt">},
    {"Sub", 2, 2, same_as<"binary.sub">},
    {"Sum", 1, many, read_total<false>},
    {"Swish", 1, 1, read_swish},
    {"Tan", 1, 1, read_tan},
    {"Tanh", 1, 1, same_as<"activations.tanh">},
    {"ThresholdedRelu", 1, 1, read_thresholded_relu},
    {"Where", 3, 3, same_as<"binary.where">},
    {"Xor", 2, 2, same_as<"binary.not_equal">},
});

}  // namespace

Operators elementwise_operators() { return elementwise; }

}  // namespace tl::onnx
