#include <cmath>

#include "support.hpp"

namespace test {
namespace {

using tl::OpContext;
using tl::Outputs;

/// An op whose parts a test supplies.
struct Scripted : tl::CustomOp {
  std::function<void(tl::OpSchema&)> on_declare = [](auto&) {};
  std::function<void(const Tensors&, Outputs&, OpContext&)> on_forward =
      [](const Tensors& in, Outputs& out, OpContext&) { out[0].copy_from(in[0]); };
  std::function<Tensors(const Tensors&, const Tensors&, const OpContext&)> on_backward;
  std::vector<tl::OutputType> types;

  std::string name() const override { return "scripted"; }
  void declare(tl::OpSchema& schema) const override { on_declare(schema); }
  std::vector<tl::OutputType> infer_outputs(const Tensors& in,
                                            const OpContext& context) const override {
    return types.empty() ? CustomOp::infer_outputs(in, context) : types;
  }
  void forward(const Tensors& in, Outputs& out, OpContext& context) const override {
    on_forward(in, out, context);
  }
  Tensors backward(const Tensors& g, const Tensors& in, const OpContext& context) const override {
    return on_backward(g, in, context);
  }
};

struct Bench {
  tl::Registry registry = tl::Registry::with_standard_ops();
  Tensor x = registry.tensor<float>({1, 2, 3});
  Scripted op;

  void add() { registry.add(std::make_unique<Scripted>(op)); }
  Tensor run() const { return registry.call("scripted", {x}); }
};

struct Minimal : tl::CustomOp {
  std::string name() const override { return "minimal"; }
  void forward(const Tensors& /*in*/, Outputs& out, OpContext& /*context*/) const override {
    out[0].fill(7);
  }
};

TEST_CASE_FIXTURE(Bench, "the defaults are one float32 input, its shape, and no derivative") {
  registry.add<Minimal>();
  CHECK_VALUES(registry.call("minimal", {x}), {7, 7, 7});
  CHECK(registry.get("minimal").derivative == "none");
  CHECK_REFUSED(arity, "[minimal] takes 1 input but got 2", registry.call("minimal", {x, x}));
  CHECK_REFUSED(dtype, "no kernel for float64", registry.call("minimal", {registry.scalar(1.0)}));
  CHECK_REFUSED(gradient, "[minimal] has no derivative", slopes("minimal", {x}));
  registry.replace(std::unique_ptr<tl::CustomOp>(std::make_unique<Minimal>()));
  CHECK_REFUSED(gradient, "[minimal] has no derivative", slopes("minimal", {x}));
}

TEST_CASE_FIXTURE(Bench, "saved tensors and metadata reach backward") {
  int forwards = 0;
  op.on_forward = [&](const Tensors& in, Outputs& out, OpContext& context) {
    ++forwards;
    out[0].copy_from(in[0] * in[0]);
    if (!context.requires_grad()) return;
    context.save_for_backward("twice", in[0] * 2);
    context.set_metadata("note", "kept");
  };
  op.on_backward = [](const Tensors& g, const Tensors&, const OpContext& context) {
    CHECK(context.get_metadata<std::string>("note") == "kept");
    CHECK_REFUSED(argument, "no saved value 'other'", context.get_saved("other"));
    return Tensors{g[0] * context.get_saved("twice")};
  };
  add();
  auto context = OpContext::with_grad();
  CHECK_VALUES(registry.execute("scripted", {x}, context), {1, 4, 9});
  CHECK_VALUES(context.get_saved("twice"), {2, 4, 6});
  CHECK_VALUES(registry.backward("scripted", x, {x}, context)[0], {2, 8, 18});
  CHECK(forwards == 1);
  CHECK_VALUES(registry.backward("scripted", x, {x})[0], {2, 8, 18});
  CHECK(forwards == 2);
  // A context made for other inputs must not lend its saved values.
  CHECK_VALUES(registry.backward("scripted", x, {x * 10}, context)[0], {20, 80, 180});
}

TEST_CASE_FIXTURE(Bench, "an impure op is not run again for a fresh context") {
  op.on_declare = [](tl::OpSchema& schema) { schema.pure = false; };
  op.on_backward = [](const Tensors& g, auto&, auto&) { return g; };
  add();
  CHECK_REFUSED(gradient, "may differ when run again", registry.backward("scripted", x, {x}));
  CHECK_VALUES(slopes("scripted", {x})[0], {1, 1, 1});
}

TEST_CASE_FIXTURE(Bench, "several outputs, one of a shape that depends on the data") {
  op.on_declare = [](tl::OpSchema& schema) { schema.outputs = 3; };
  op.types = {
      {tl::Shape{3}, DType::float32}, {tl::Shape{3}, DType::float32}, {std::nullopt, DType::int64}};
  op.on_forward = [](const Tensors& in, Outputs& out, OpContext&) {
    out[0].copy_from(in[0] * 2);
    out[1].copy_from(in[0] * 3);
    out[2] =
        tl::empty_like(in[0], {static_cast<std::int64_t>(in[0].span<float>()[1])}, DType::int64);
    out[2].fill(5);
  };
  op.on_backward = [](const Tensors& g, auto&, auto&) {
    CHECK_FALSE(g[2].defined());
    return Tensors{g[0] * 2 + g[1] * 3};
  };
  add();
  CHECK_VALUES(registry.call_all("scripted", {x})[2], {5, 5});
  CHECK_VALUES(slope([](const Tensor& t) { return tl::call<3>("scripted", {t})[1]; }, x),
               {3, 3, 3});
  CHECK_REFUSED(arity, "use call_all", run());
  CHECK_REFUSED(arity, "has 3 outputs", tl::call("scripted", {x}));
}

TEST_CASE_FIXTURE(Bench, "optional and variadic inputs, and the mask of wanted gradients") {
  op.on_declare = [](tl::OpSchema& schema) {
    schema.inputs = {
        {.name = "x"}, {.name = "bias", .optional = true}, {.name = "rest", .variadic = true}};
  };
  op.on_forward = [](const Tensors& in, Outputs& out, OpContext&) {
    out[0].fill(in[1].defined() ? -1 : std::ssize(in));
  };
  op.on_backward = [](const Tensors& g, const Tensors& in, const OpContext& context) {
    Tensors gradients(in.size());
    CHECK_FALSE(context.wants_gradient(0));
    if (context.wants_gradient(3)) gradients[3] = g[0];
    return gradients;
  };
  add();
  const auto call = [&](const Tensor& last) {
    return registry.call("scripted", {x, std::nullopt, x, last});
  };
  CHECK_VALUES(call(x), {4, 4, 4});
  CHECK_VALUES(slope(call, x + 1), {1, 1, 1});
  CHECK_REFUSED(arity, "'rest[0]' is missing", run());
}

TEST_CASE_FIXTURE(Bench, "an op's faults are errors that name it") {
  SUBCASE("an exception") {
    op.on_forward = [](auto&, auto&, auto&) { throw std::logic_error("broken"); };
    add();
    CHECK_REFUSED(plugin, "[scripted] broken", run());
  }
  SUBCASE("an output unlike the inferred one") {
    op.on_forward = [](const Tensors& in, Outputs& out, auto&) {
      out[0] = tl::empty_like(in[0], {2}, DType::float32);
    };
    add();
    CHECK_REFUSED(plugin, "inferred to be float32 (3,)", run());
  }
  SUBCASE("endless recursion") {
    op.on_forward = [](const Tensors& in, auto&, auto&) { tl::call("scripted", in); };
    add();
    CHECK_REFUSED(plugin, "[scripted] ops are calling ops more than 64 deep", run());
  }
  SUBCASE("a gradient of the wrong shape") {
    op.on_backward = [](const Tensors& g, auto&, auto&) { return Tensors{tl::sum(g[0])}; };
    add();
    CHECK_REFUSED(gradient, "gave a float32 () gradient for x", slopes("scripted", {x}));
  }
  SUBCASE("a missing gradient") {
    op.on_backward = [](auto&, auto&, auto&) { return Tensors(1); };
    add();
    CHECK_REFUSED(gradient, "gave no gradient for x", slopes("scripted", {x}));
  }
  SUBCASE("reading an input that was not kept") {
    op.on_declare = [](tl::OpSchema& schema) { schema.inputs[0].read_by_backward = false; };
    op.on_backward = [](const Tensors& g, const Tensors& in, auto&) {
      return Tensors{g[0] * in[0]};
    };
    add();
    CHECK_REFUSED(gradient, "were not kept", slopes("scripted", {x}));
  }
  SUBCASE("a name used twice") {
    op.on_declare = [](tl::OpSchema& schema) { schema.attributes = {{"x", 1}}; };
    CHECK_REFUSED(plugin, "two inputs or attributes are named 'x'", add());
  }
}

struct Weighted : tl::CompositeOp {
  tl::InputGradient of_weight = tl::InputGradient::flows;

  std::string name() const override { return "weighted"; }
  int num_inputs() const override { return 2; }
  void declare(tl::OpSchema& schema) const override { schema.inputs[1].gradient = of_weight; }
  Tensors compose(const Tensors& in, OpContext& /*context*/) const override {
    return {tl::sum(in[0] * in[1])};
  }
};

TEST_CASE_FIXTURE(Bench, "a composite op is differentiated through its calls") {
  const auto add_weighted = [&](tl::InputGradient gradient) {
    auto weighted = std::make_unique<Weighted>();
    weighted->of_weight = gradient;
    registry.add(std::move(weighted));
  };
  SUBCASE("for every input") {
    add_weighted(tl::InputGradient::flows);
    CHECK_VALUES(slopes("weighted", {x, x})[0], {2, 4, 6});
    CHECK_VALUES(registry.backward("weighted", registry.scalar(1.0F), {x, x})[1], {1, 2, 3});
  }
  SUBCASE("but for one that is stopped") {
    add_weighted(tl::InputGradient::stopped);
    CHECK_VALUES(slopes("weighted", {x, x})[0], {1, 2, 3});
  }
  SUBCASE("but for one that has no gradient") {
    add_weighted(tl::InputGradient::missing);
    CHECK_REFUSED(gradient, "[weighted] has no derivative", slopes("weighted", {x, x}));
  }
}

struct StraightThrough : tl::CustomGradientOp {
  std::string name() const override { return "straight_through"; }
  Tensors compose(const Tensors& in, OpContext& /*context*/) const override {
    return {tl::round(in[0])};
  }
  Tensors backward(const Tensors& g, const Tensors& /*in*/,
                   const OpContext& /*context*/) const override {
    return g;
  }
};

TEST_CASE_FIXTURE(Bench, "ops keep their gradients behind a base pointer") {
  registry.add(std::unique_ptr<tl::CustomOp>(std::make_unique<StraightThrough>()));
  registry.add(std::unique_ptr<tl::CustomOp>(std::make_unique<Weighted>()));
  CHECK_VALUES(slopes("straight_through", {x})[0], {1, 1, 1});
  CHECK_VALUES(slopes("weighted", {x, x})[0], {2, 4, 6});
}

struct Composed : tl::CompositeOp {
  Composed(std::string op_name, std::function<Tensor(const Tensor&)> function, bool is_pure = true)
      : label(std::move(op_name)), body(std::move(function)), pure(is_pure) {}
  std::string name() const override { return label; }
  void declare(tl::OpSchema& schema) const override { schema.pure = pure; }
  Tensors compose(const Tensors& in, OpContext& /*context*/) const override {
    return {body(in[0])};
  }

  std::string label;
  std::function<Tensor(const Tensor&)> body;
  bool pure;
};

TEST_CASE_FIXTURE(Bench, "a composite's output that no op made is a constant only if detached") {
  registry.add(std::make_unique<Composed>(
      "by_hand", [](const Tensor& t) { return tl::full_like(t, t.span<float>()[0]); }));
  registry.add(std::make_unique<Composed>(
      "constant", [](const Tensor& t) { return tl::detach(tl::ones_like(t)); }));
  CHECK_REFUSED(gradient, "came from no op", slopes("by_hand", {x}));
  CHECK_VALUES(registry.backward("constant", x, {x})[0], {0, 0, 0});
}

TEST_CASE_FIXTURE(Bench, "an impure op is seen inside a composite") {
  registry.add(std::make_unique<Composed>("noisy", [](const Tensor& t) { return t * 2; }, false));
  registry.add(
      std::make_unique<Composed>("outer", [](const Tensor& t) { return tl::call("noisy", {t}); }));
  CHECK_REFUSED(gradient, "[noisy] may differ", registry.backward("outer", x, {x}));
}

TEST_CASE_FIXTURE(Bench, "BinaryCustomOp broadcasts, and serves the half types") {
  registry.add(std::make_unique<tl::BinaryCustomOp>(
      "squared_gap", [](double a, double b) { return (a - b) * (a - b); },
      [](double a, double b, double g) { return std::pair{2 * g * (a - b), 2 * g * (b - a)}; }));
  const Tensor column = registry.tensor<float>({0, 1}, {2, 1});
  CHECK_VALUES(registry.call("squared_gap", {x, column}), {1, 4, 9, 0, 1, 4});
  CHECK_VALUES(slopes("squared_gap", {x, column})[1], {-12, -6});
  CHECK(registry.call("squared_gap", {tl::cast(x, DType::float16), 1}).dtype() == DType::float16);
}

}  // namespace
}  // namespace test
