// Mistakes that authors make with numbers and state, and right ops that look much like them.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <mutex>
#include <tl/custom_op.hpp>
#include <tl/formula.hpp>
#include <tl/ops.hpp>

namespace {

using Numbers = std::vector<double>;

Numbers read(const tl::Tensor& x) { return tl::copy_as(x, tl::DType::float64).to_vector<double>(); }

double rounded(double x, tl::DType dtype) {
  tl::visit<tl::dtypes::floats>(
      dtype, [&]<class T> { x = tl::convert_element<double>(tl::convert_element<T>(x)); });
  return x;
}

/// An op of one input in every float dtype, written one element at a time.
struct Mapped : tl::CustomOp {
  virtual double value(double x, tl::DType dtype, const tl::OpContext& context) const = 0;
  virtual double slope(double x, tl::DType dtype, const tl::OpContext& context) const = 0;
  virtual std::vector<tl::AttributeSchema> attributes() const { return {}; }

  void declare(tl::OpSchema& schema) const override {
    schema.dtypes = tl::dtypes::floats;
    schema.attributes = attributes();
  }
  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const override {
    tl::transform(out[0], [&](auto, double x) { return value(x, in[0].dtype(), context); }, in[0]);
  }
  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    const tl::MutableTensor dx = tl::empty_like(in[0]);
    tl::transform(
        dx, [&](auto, double g, double x) { return g * slope(x, in[0].dtype(), context); },
        upstream[0], in[0]);
    return {dx};
  }
};

struct HalvesConfused : tl::CustomOp {
  std::string name() const override { return "halves_confused"; }
  void declare(tl::OpSchema& schema) const override { schema.dtypes = tl::dtypes::floats; }
  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& /*context*/) const override {
    const tl::DType taken_for =
        tl::size_of(in[0].dtype()) == 2 ? tl::DType::float16 : in[0].dtype();
    tl::visit<tl::dtypes::floats>(taken_for, [&]<class T> {
      const auto* x = static_cast<const T*>(in[0].bytes());
      std::transform(x, x + in[0].numel(), static_cast<T*>(out[0].mutable_bytes()),
                     [](T element) { return tl::convert_element<T>(2 * double{element}); });
    });
  }
};

template <tl::DType Stalling>
struct NarrowMean : tl::CustomOp {
  std::string name() const override { return "mean_in_" + std::string(to_string(Stalling)); }
  void declare(tl::OpSchema& schema) const override {
    schema.dtypes = Stalling | tl::DType::float32;
  }
  tl::Shape infer_output_shape(const tl::Tensors& /*in*/,
                               const tl::OpContext& /*context*/) const override {
    return {};
  }
  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& /*context*/) const override {
    double total = 0;
    for (const double x : read(in[0])) total = rounded(total + x, in[0].dtype());
    out[0].fill(total / std::max<double>(in[0].numel(), 1));
  }
};

struct OneDtypesGradient : Mapped {
  std::string name() const override { return "one_dtypes_gradient"; }
  double value(double x, tl::DType /*dtype*/, const tl::OpContext& /*context*/) const override {
    return x * x / 64;
  }
  double slope(double x, tl::DType dtype, const tl::OpContext& /*context*/) const override {
    return dtype == tl::DType::bfloat16 ? x / 64 : x / 32;
  }
};

template <bool AlsoFloat64>
struct NaiveSoftmax : tl::CustomOp {
  std::string name() const override { return AlsoFloat64 ? "naive_softmax" : "naive_softmax32"; }
  void declare(tl::OpSchema& schema) const override {
    if (AlsoFloat64) schema.dtypes = tl::DType::float32 | tl::DType::float64;
  }
  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& /*context*/) const override {
    const auto power = [&](double x) { return rounded(std::exp(x), in[0].dtype()); };
    double total = 0;
    for (const double x : read(in[0])) total += power(x);
    tl::transform(out[0], [&](auto, double x) { return power(x) / total; }, in[0]);
  }
};

struct NaiveSoftplus {
  static constexpr tl::OpInfo info{"naive_softplus"};
  auto operator()(auto x) const { return log1p(exp(x)); }
};

struct SquaredInHalf : tl::CompositeOp {
  std::string name() const override { return "squared_in_half"; }
  void declare(tl::OpSchema& schema) const override { schema.dtypes = tl::dtypes::floats; }
  tl::Tensors compose(const tl::Tensors& in, tl::OpContext& /*context*/) const override {
    return {tl::sqrt(in[0] * in[0] + 1)};
  }
};

struct PastThreshold {
  static constexpr tl::OpInfo info{"past_threshold"};
  auto operator()(auto x) const { return select(x > 20, x, softplus(x)); }
  auto gradient(auto g, auto x) const { return select(x > 20, g * x, g * sigmoid(x)); }
};

struct PastCap {
  static constexpr tl::OpInfo info{"past_cap"};
  auto operator()(auto x) const { return clamp(x, -30, 30); }
  auto gradient(auto g, auto /*x*/) const { return g; }
};

struct SmallGradient : Mapped {
  std::string name() const override { return "small_gradient"; }
  double value(double x, tl::DType /*dtype*/, const tl::OpContext& /*context*/) const override {
    return std::sin(x) / 1000;
  }
  double slope(double x, tl::DType dtype, const tl::OpContext& /*context*/) const override {
    return dtype == tl::DType::bfloat16 ? 0 : std::cos(x) / 1000;
  }
};

struct CapBehindFlag {
  static constexpr tl::OpInfo info{"cap_behind_flag"};
  bool caps = false;
  static constexpr auto attributes = tl::attributes<&CapBehindFlag::caps>("caps");
  auto operator()(auto x) const { return caps ? clamp(x, -30, 30) : x; }
  auto gradient(auto g, auto /*x*/) const { return g; }
};

struct OptionalCap : Mapped {
  std::string name() const override { return "optional_cap"; }
  std::vector<tl::AttributeSchema> attributes() const override {
    return {tl::AttributeSchema::optional("cap", tl::ValueType::real)};
  }
  double value(double x, tl::DType /*dtype*/, const tl::OpContext& context) const override {
    return context.has_attribute("cap") ? std::min(x, context.attribute<double>("cap")) : x;
  }
  double slope(double /*x*/, tl::DType /*dtype*/, const tl::OpContext& /*context*/) const override {
    return 1;
  }
};

struct OneDegree : Mapped {
  std::string name() const override { return "one_degree"; }
  std::vector<tl::AttributeSchema> attributes() const override { return {{"degree", 1}}; }
  double value(double x, tl::DType /*dtype*/, const tl::OpContext& context) const override {
    return std::pow(std::tanh(x), degree(context));
  }
  double slope(double x, tl::DType /*dtype*/, const tl::OpContext& context) const override {
    const double n = degree(context);
    return (n == 4 ? 3 : n) * std::pow(std::tanh(x), n - 1) / std::pow(std::cosh(x), 2);
  }
  static double degree(const tl::OpContext& context) {
    const auto n = context.attribute<std::int64_t>("degree");
    if (n < 1) tl::fail(tl::ErrorKind::argument, "the degree must be positive");
    return n;
  }
};

/// x times a factor, which each subclass remembers in its own way.
struct Scaled : Mapped {
  virtual double factor(double given, bool is_forward) const = 0;
  std::vector<tl::AttributeSchema> attributes() const override { return {{"factor", 2.0}}; }
  double value(double x, tl::DType /*dtype*/, const tl::OpContext& context) const override {
    return x * factor(context.attribute<double>("factor"), true);
  }
  double slope(double /*x*/, tl::DType /*dtype*/, const tl::OpContext& context) const override {
    return factor(context.attribute<double>("factor"), false);
  }
};

struct StaticFactor : Scaled {
  std::string name() const override { return "static_factor"; }
  double factor(double given, bool /*is_forward*/) const override {
    static const double first = given;
    return first;
  }
};

struct LatestFactor : Scaled {
  std::string name() const override { return "latest_factor"; }
  double factor(double given, bool is_forward) const override {
    return is_forward ? latest = given : latest.load();
  }
  mutable std::atomic<double> latest = 0;
};

// The rest are right.

struct KeyedFactor : Scaled {
  std::string name() const override { return "keyed_factor"; }
  double factor(double given, bool /*is_forward*/) const override {
    const std::lock_guard lock(mutex);
    return known.try_emplace(given, given).first->second;
  }
  mutable std::mutex mutex;
  mutable std::map<double, double> known;
};

struct Sinc {
  static constexpr tl::OpInfo info{"sinc"};
  auto operator()(auto x) const { return sin(x) / x; }
};

struct Sawtooth {
  static constexpr tl::OpInfo info{"sawtooth"};
  auto operator()(auto x) const { return x / 0.3 - floor(x / 0.3); }
};

struct Waves {
  static constexpr tl::OpInfo info{"waves", "", tl::DType::float32};
  auto operator()(auto x) const { return x + sin(10 * x) / 10; }
};

struct Tangent {
  static constexpr tl::OpInfo info{"tangent"};
  auto operator()(auto a, auto b) const { return sin(a * b) / cos(a * b); }
};

struct LayerNorm : tl::CompositeOp {
  std::string name() const override { return "layer_norm"; }
  void declare(tl::OpSchema& schema) const override { schema.dtypes = tl::dtypes::floats; }
  tl::Tensors compose(const tl::Tensors& in, tl::OpContext& /*context*/) const override {
    const tl::Tensor x = tl::cast(in[0], tl::compute_dtype(in[0].dtype()));
    const tl::Tensor centred = x - tl::mean(x, -1, true);
    return {
        tl::cast(centred / tl::sqrt(tl::mean(centred * centred, -1, true) + 1e-5), in[0].dtype())};
  }
};

struct Attention : tl::CompositeOp {
  std::string name() const override { return "attention"; }
  int num_inputs() const override { return 3; }
  void declare(tl::OpSchema& schema) const override {
    schema.dtypes = tl::DType::float32 | tl::DType::float64;
  }
  tl::Tensors compose(const tl::Tensors& in, tl::OpContext& /*context*/) const override {
    return {tl::matmul(tl::softmax(tl::matmul(in[0], in[1]) * 0.5), in[2])};
  }
};

struct GatedInHalf : tl::CompositeOp {
  std::string name() const override { return "gated_in_half"; }
  int num_inputs() const override { return 2; }
  void declare(tl::OpSchema& schema) const override { schema.dtypes = tl::dtypes::floats; }
  tl::Tensors compose(const tl::Tensors& in, tl::OpContext& /*context*/) const override {
    return {in[0] * tl::sigmoid(1.702 * in[0]) * tl::tanh(in[1]) + in[1]};
  }
};

}  // namespace

TL_PLUGIN("numerical", "1.0.0", HalvesConfused, NarrowMean<tl::DType::float16>,
          NarrowMean<tl::DType::bfloat16>, OneDtypesGradient, NaiveSoftmax<true>,
          NaiveSoftmax<false>, NaiveSoftplus, SquaredInHalf, PastThreshold, PastCap, SmallGradient,
          CapBehindFlag, OptionalCap, OneDegree, StaticFactor, LatestFactor, KeyedFactor, Sinc,
          Sawtooth, Waves, Tangent, LayerNorm, Attention, GatedInHalf)
