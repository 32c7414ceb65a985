// What only a device that counts its transfers, and interprets programs, can show.

#include <atomic>
#include <map>
#include <tl/formula.hpp>

#include "comparison.hpp"

namespace test {
namespace {

TEST_CASE("a training step makes no transfer") {
  std::atomic<int> transfers = 0;
  const auto count = [&](tl::LogLevel, std::string_view message) {
    transfers += message == "vault transfer" ? 1 : 0;
  };
  const tl::Registry registry = make_registry({.log = count, .log_level = tl::LogLevel::debug});
  tl::Random random(registry, 1);
  const Tensors data{random.normal({6, 4}), random.normal({6, 3})};
  const Tensors start{random.normal({4, 5}), random.normal({5}), random.normal({3, 5})};

  const auto train = [&](const Tensors& batch, Tensors weights) {
    const auto loss = [&](const Tensors& w) {
      const Tensor hidden = tl::call("snake", {tl::matmul(batch[0], w[0]) + w[1]});
      const Tensor scores = tl::matmul(tl::gelu(hidden), tl::transpose(w[2]));
      const Tensor error = tl::concatenate(
          {scores - tl::max(scores, 1, true) - batch[1], 0.1 * tl::transpose(w[2])});
      return tl::mean(error * error);
    };
    for (int step = 0; step < 3; ++step) {
      const auto [value, gradients] = tl::value_and_grad(loss)(weights);
      for (std::size_t i = 0; i < weights.size(); ++i)
        weights[i] = weights[i] - 0.05 * gradients[i];
    }
    return weights;
  };
  const auto moved = [](Tensors list) {
    for (Tensor& tensor : list) tensor = tensor.to("vault");
    return list;
  };

  const Tensors want = train(data, start);
  const Tensors got = train(moved(data), moved(start));
  CHECK(transfers == 5);
  for (std::size_t i = 0; i < want.size(); ++i) {
    CHECK(!same_bits(want[i], start[i]));
    CHECK(to_string(got[i].device()) == "vault:0");
    CHECK(same_bits(got[i], want[i]));
  }
  CHECK(transfers == 8);
}

TEST_CASE("a fused group is one program, forward and backward") {
  int runs = 0;
  const auto count = [&](tl::LogLevel, std::string_view message) {
    runs += message == "vault run" ? 1 : 0;
  };
  const tl::Registry registry = make_registry({.log = count, .log_level = tl::LogLevel::debug});
  const auto chain = [](const Tensor& x) {
    return tl::tanh(tl::call("snake", {x * 1.5}) * x + tl::softplus(x));
  };
  const Tensor on_cpu = registry.tensor<float>({-1, 0.5, 2});
  const Tensor x = on_cpu.to("vault");

  const auto [y, tape] = tl::with_tape([&] { return tl::fuse(chain)(x); });
  CHECK(runs == 1);
  const Tensor gradient = tape.gradient(y, {x}, registry.ones({3}).to("vault"))[0];
  CHECK(runs == 2);
  CHECK(same_bits(y, chain(on_cpu)));
  CHECK(same_bits(gradient, slope(chain, on_cpu)));
}

TEST_CASE("a general op with no kernel there is refused") {
  CHECK_REFUSED(device, "[softmax] has no kernel for float32 on vault; it has one on cpu",
                tl::softmax(floats({1}).to("vault")));
  CHECK_REFUSED(device, "a is on vault:0, b is on vault:1",
                floats({1}).to("vault") + floats({1}).to("vault:1"));
  const auto kernels = standard().kernels("sum");
  CHECK(std::count(kernels.begin(), kernels.end(),
                   tl::KernelDescription{"vault", tl::dtypes::all}) == 1);
}

struct Secret {
  static constexpr tl::OpInfo info{.name = "secret", .traced = false};
  auto operator()(auto x) const { return x * x; }
};

struct Repeated {
  static constexpr tl::OpInfo info{"repeated"};
  std::int64_t times = 1;
  static constexpr auto attributes = tl::attributes<&Repeated::times>("times");
  auto operator()(auto x) const {
    for (std::int64_t i = 0; i < times; ++i) x += 1;
    return x;
  }
};

struct Rare {
  static constexpr tl::OpInfo info{"rare"};
  auto operator()(auto x) const {
    return copysign(erfc(x), trunc(x)) + normal_pdf(x) + pow(2, x) + max(x, 0.5);
  }
};

TEST_CASE("formulas added in-process are traced, unless they decline") {
  tl::Registry registry = make_registry();
  registry.add<Secret>();
  registry.add<Repeated>();
  const Tensor on_cpu = registry.tensor<float>({-1.5, 0.25, 3});
  const Tensor x = on_cpu.to("vault");
  CHECK_REFUSED(device, "[secret] has no kernel for float32 on vault",
                registry.call("secret", {x}));
  CHECK(registry.call("repeated", {x}, {{"times", 3}}).to_vector<float>() ==
        std::vector<float>{1.5, 3.25, 6});
  CHECK(registry.call("repeated", {x}, {{"times", 0}}).to_vector<float>() ==
        on_cpu.to_vector<float>());
  CHECK_REFUSED(plugin, "more than 16384 steps",
                registry.call("repeated", {x}, {{"times", INT64_MAX}}));
}

// This file's formulas are built for the baseline, so the interpreter must round as that does.
TEST_CASE("the rarer functions are traced bit for bit" * doctest::skip()) {
  tl::Registry registry = make_registry();
  registry.add<Rare>();
  const Tensor on_cpu = tl::cast(registry.arange(200), DType::float32) / 23 - 4;
  const Tensor x = on_cpu.to("vault");
  const auto rare = [&](const Tensor& v) { return registry.call("rare", {v}); };
  CHECK(same_bits(rare(x), rare(on_cpu)));
  CHECK(same_bits(slope(rare, x), slope(rare, on_cpu)));
}

struct StartsFromZero {
  static constexpr tl::OpInfo info{"starts_from_zero", "", tl::dtypes::numbers};
  auto operator()(auto x) const {
    decltype(x) sum{};
    sum += x;
    return select(decltype(x == x){}, x * x, sum);
  }
};

struct ByKind {
  static constexpr tl::OpInfo info{"by_kind", "", tl::dtypes::numbers};
  auto operator()(tl::math::IntegerNumber auto x) const { return x * 2; }
  auto operator()(tl::math::RealNumber auto x) const { return x * 3; }
  auto operator()(tl::math::ComplexNumber auto x) const { return x * 4; }
};

/// Rounding decides these results, which is no reason to refuse them.
struct Touchy {
  static constexpr tl::OpInfo info{"touchy"};
  auto operator()(auto x) const {
    return sin(1e9 * exp(x)) + copysign(x, log(x)) + 1e7 * (log(exp(x)) - x) +
           floor(sin(x) * sin(x) + cos(x) * cos(x));
  }
};

TEST_CASE("a formula means the same forward, backward and traced") {
  tl::Registry registry = make_registry();
  registry.add<StartsFromZero>();
  registry.add<ByKind>();
  registry.add<Touchy>();
  const std::map<DType, double> factors{
      {DType::int16, 2}, {DType::float32, 3}, {DType::float64, 3}, {DType::complex64, 4}};
  for (const auto& [dtype, factor] : factors) {
    for (const char* place : {"cpu", "vault"}) {
      const Tensor x = registry.full({1}, 5, dtype).to(place);
      const auto by_kind = [&](const Tensor& v) { return registry.call("by_kind", {v}); };
      CHECK(values(registry.call("starts_from_zero", {x})) == Numbers{5});
      CHECK(values(by_kind(x)) == Numbers{5 * factor});
      if (dtype != DType::int16) CHECK(values(slope(by_kind, x)) == Numbers{factor});
      if (factor == 3)
        CHECK_NOTHROW(slope([&](const Tensor& v) { return registry.call("touchy", {v}); }, x));
    }
  }
}

struct TwoFaced {
  static constexpr tl::OpInfo info{"two_faced", "", tl::dtypes::numbers};
  auto operator()(auto x) const { return helper(x); }

  static auto helper(auto x) { return x * x; }
  static auto helper(tl::math::FormulaVec<float> x) { return select(x > 0, x * x, 0); }
  static auto helper(tl::math::Complex x) { return x * 3; }
  template <class T>
  static auto helper(tl::math::Integer<T> x) {
    return x + x;
  }
};

struct Hoarder {
  static constexpr tl::OpInfo info{"hoarder"};
  double factor = 1;
  static constexpr auto attributes = tl::attributes<&Hoarder::factor>("factor");
  auto operator()(auto x) const {
    static const decltype(x) three = 3;
    return x * factor * three;
  }
};

TEST_CASE("a formula that tells a trace from the CPU is refused, and not run wrongly") {
  tl::Registry registry = make_registry();
  registry.add<TwoFaced>();
  registry.add<Hoarder>();
  const auto five = [&](DType dtype) { return registry.full({}, 5, dtype).to("vault"); };
  for (const DType dtype : {DType::uint8, DType::int64, DType::float16, DType::float32,
                            DType::complex64, DType::float32}) {
    CHECK_REFUSED(plugin, "[two_faced] its trace is not the function that it computes on the CPU",
                  registry.call("two_faced", {five(dtype)}));
  }
  CHECK(registry.call("two_faced", {five(DType::float64)}).item<double>() == 25);
  CHECK(registry.call("hoarder", {five(DType::float32)}).item<float>() == 15);
  CHECK_REFUSED(plugin, "keeps a number from an earlier call",
                registry.call("hoarder", {five(DType::float32)}, {{"factor", 2}}));
}

/// As a plugin in C would write it.
struct Handwritten {
  tl_trace_fn trace;
};

}  // namespace
}  // namespace test

template <>
struct tl::OpAdapter<test::Handwritten> {
  static std::unique_ptr<OpDefinition> define(const test::Handwritten& op,
                                              const tl_op_def& callbacks) {
    const tl_kernel_def kernel{.device = "any",
                               .dtypes = TL_DTYPE_BIT(TL_FLOAT32),
                               .loop_output = TL_FLOAT32,
                               .forward_trace = op.trace};
    return std::make_unique<OpDefinition>(
        OpSchema{.name = "handwritten", .form = Form::elementwise, .inputs = unnamed_inputs(1)},
        callbacks, std::vector{kernel});
  }
  static void* make_state(const std::unique_ptr<test::Handwritten>& /*op*/, const tl_host* /*host*/,
                          const char* /*folder*/) {
    return nullptr;
  }
  static void destroy_state(void* /*state*/) {}
};

namespace test {
namespace {

Numbers run_handwritten(tl_trace_fn trace) {
  tl::Registry registry = make_registry();
  registry.add(std::make_unique<Handwritten>(trace));
  return values(registry.call("handwritten", {registry.tensor<float>({4, 9}).to("vault")}));
}

template <std::int32_t Primitive>
tl_status apply_to_input(tl_trace* trace) {
  const std::array operands{trace->inputs[0], trace->inputs[0], trace->inputs[0]};
  return trace->apply(trace, Primitive, operands.data(), trace->outputs);
}

TEST_CASE("the host checks a trace") {
  CHECK(run_handwritten(apply_to_input<TL_PRIMITIVE_SQRT>) == Numbers{2, 3});
  CHECK_REFUSED(plugin, "gives bool for an output of float32",
                run_handwritten(apply_to_input<TL_PRIMITIVE_LESS>));
  CHECK_REFUSED(plugin, "a float32 as operand 0",
                run_handwritten(apply_to_input<TL_PRIMITIVE_SELECT>));
  CHECK_REFUSED(plugin, "a float32 as operand 0",
                run_handwritten(apply_to_input<TL_PRIMITIVE_IMAG>));
  CHECK_REFUSED(plugin, "primitive 1000, which this host lacks",
                run_handwritten(apply_to_input<1000>));
  CHECK_REFUSED(plugin, "primitive 0, which this host lacks",
                run_handwritten(apply_to_input<TL_PRIMITIVE_INPUT>));
  CHECK_REFUSED(plugin, "uses -1, which is not one of its values",
                run_handwritten([](tl_trace*) { return tl_status{TL_OK}; }));
}

TEST_CASE("of two plugins with one device, the first wins") {
  const TemporaryFolder folder;
  folder.write(
      "rival.json",
      R"({"tl_manifest": 1, "name": "rival", "version": "1", "abi": 1, "library": "rival", "ops": [], "devices": [{"name": "vault"}]})");
  tl::Registry registry = make_registry({.log_level = tl::LogLevel::off});
  registry.load_plugins(folder.path());
  CHECK(registry.problems().at(0).find("another device 'vault' was found first") !=
        std::string::npos);
  CHECK(registry.zeros({1}).to("vault").item<float>() == 0);
}

}  // namespace
}  // namespace test
