#include <algorithm>
#include <numeric>

#include "counted_memory.hpp"
#include "plugins/samples.hpp"

namespace test {
namespace {

/// A tensor to write to, whose axes lie in a random order. With `has_gaps` they also step by 2 or
/// -1.
Tensor random_buffer(std::mt19937& random, tl::Dims shape, DType dtype, bool has_gaps) {
  tl::Shape order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  tl::Shape strides(shape.size());
  std::int64_t count = 1;
  std::int64_t offset = 0;
  for (const std::int64_t axis : order) {
    const std::int64_t factor = has_gaps ? std::array{1, 2, -1}[random() % 3] : 1;
    strides[axis] = count * factor;
    if (factor < 0 && shape[axis] > 0) offset += count * (shape[axis] - 1);
    count *= std::max<std::int64_t>(shape[axis], 1) * std::abs(factor);
  }
  return standard().zeros({count}, dtype).view(shape, strides, offset);
}

void check_into_buffers(const Subject& subject) {
  const Tensors inputs = subject.inputs();
  Tensors sources;
  std::copy_if(inputs.begin(), inputs.end(), std::back_inserter(sources),
               [](const Tensor& x) { return tl::dtypes::inexact.contains(x.dtype()); });
  const auto [want, tape] = tl::with_tape([&] { return subject(inputs); });
  const tl::PreparedOp op = standard().prepare(subject.op.full_name(), subject.sample.attributes);
  const Tensor inferred = op.infer(inputs)[0];
  CHECK_THROWS(inferred.bytes());
  for (const bool has_gaps : {false, true}) {
    const Tensor output =
        random_buffer(subject.random, inferred.shape(), inferred.dtype(), has_gaps);
    tl::Saved saved;
    op.forward(inputs, {output}, {}, has_gaps ? nullptr : &saved);
    CHECK(same_bits(output, want));
    if (sources.empty() || !tl::dtypes::inexact.contains(want.dtype())) continue;
    Tensors gradients;
    for (const Tensor& x : inputs) {
      gradients.push_back(tl::dtypes::inexact.contains(x.dtype())
                              ? random_buffer(subject.random, x.shape(), x.dtype(), has_gaps)
                              : Tensor());
    }
    op.backward({output}, inputs, saved, gradients);
    std::erase_if(gradients, std::not_fn(&Tensor::defined));
    for (std::size_t i = 0; const Tensor& gradient : tape.gradient(want, sources, output))
      CHECK(same_bits(gradients[i++], gradient));
  }
}

TEST_CASE("every op gives a tape's bits in buffers of any layout, with what it saved or without") {
  for_each_op(DType::float32 | DType::bfloat16 | DType::complex128 | DType::int8, 3, 5,
              check_into_buffers);
  for_each_op(DType::float32, 0, 5, [](const Subject& subject) {
    if (subject.op.form == "elementwise" || subject.op.name == "sum") check_into_buffers(subject);
  });
  for_each_op(DType::float32, 150, 301, check_into_buffers);
}

/// Notes where the engine has it read and write.
struct Spy {
  static tl_status loop(const tl_loop* call) {
    calls.push_back({call->inputs[0], call->outputs[0], call->count});
    std::copy_n(static_cast<const float*>(call->inputs[0]), call->count,
                static_cast<float*>(call->outputs[0]));
    return TL_OK;
  }
  static inline std::vector<std::tuple<const void*, const void*, std::int64_t>> calls;
};

}  // namespace
}  // namespace test

template <>
struct tl::OpAdapter<test::Spy> {
  static std::unique_ptr<OpDefinition> define(const test::Spy& /*op*/, const tl_op_def& callbacks) {
    const tl_kernel_def kernel{.device = "cpu",
                               .dtypes = TL_DTYPE_BIT(TL_FLOAT32),
                               .forward_loop = test::Spy::loop,
                               .loop_output = TL_FLOAT32};
    return std::make_unique<OpDefinition>(
        OpSchema{.name = "spy", .form = Form::elementwise, .inputs = unnamed_inputs(1)}, callbacks,
        std::vector{kernel});
  }
  static void* make_state(const std::unique_ptr<test::Spy>& /*op*/, const tl_host* /*host*/,
                          const char* /*folder*/) {
    return nullptr;
  }
  static void destroy_state(void* /*state*/) {}
};

namespace test {
namespace {

TEST_CASE("operands that share a dense order are one flat loop, and call stays row-major") {
  tl::Registry registry = make_registry({.threads = 1});
  registry.add<Spy>();
  for (const std::int64_t side : {2, 100}) {
    const tl::Shape shape{3, 5, side, side};
    const std::vector<tl::Shape> orders{{1, 3, 15, 15 * side}, {5 * side * side, 1, 5 * side, 5}};
    for (const tl::Shape& strides : orders) {
      std::vector<float> from(tl::element_count(shape));
      std::iota(from.begin(), from.end(), 0.0F);
      std::vector<float> to(from.size());
      const Tensor x = registry.wrap(from.data(), shape, strides);
      Spy::calls.clear();
      registry.prepare("spy").forward({x}, {registry.wrap(to.data(), shape, strides)});
      CHECK(to == from);
      CHECK(Spy::calls == decltype(Spy::calls){{from.data(), to.data(), from.size()}});
      const Tensor y = registry.call("spy", {x});
      CHECK(y.is_contiguous());
      CHECK(y.to_vector<float>() == x.to_vector<float>());
    }
  }
}

TEST_CASE("a call with scratch memory takes none of the registry's") {
  CountedMemory own;
  CountedMemory scratch;
  const tl::Registry registry = make_registry({.threads = 1, .cache_bytes = 0, .memory = &own});
  const Tensor x = tl::transpose(registry.ones({200, 300}));
  const Tensor y = registry.zeros({300});
  const Tensor gradient = registry.zeros({300, 200});
  const tl::PreparedOp op = registry.prepare("sum_squares", {{"axes", 1}});
  CHECK(own.peak_of([&] {
    CHECK(scratch.peak_of([&] { op.forward({x}, {y}, {.scratch = &scratch}); }) >= 240000);
    op.backward({y}, {x}, {}, {gradient}, {.scratch = &scratch});
  }) <= sizeof(float));  // a plain number
  CHECK(scratch.in_use == 0);
  CHECK(gradient.to_vector<float>() == std::vector<float>(60000, 400));
  const Tensor result = op.call({x}, {.scratch = &scratch})[0];
  CHECK(scratch.in_use == 1200);
  CHECK(result.to_vector<float>() == std::vector<float>(300, 200));
}

/// Gives x times the number of its runs so far, and x plus its bias.
struct Counting : tl::CustomOp {
  std::string name() const override { return "counting"; }
  int num_inputs() const override { return 2; }
  void declare(tl::OpSchema& schema) const override {
    schema.outputs = 2;
    schema.pure = false;
    schema.inputs[0].read_by_backward = schema.inputs[1].read_by_backward = false;
  }
  std::vector<tl::OutputType> infer_outputs(const Tensors& in,
                                            const tl::OpContext& /*context*/) const override {
    return {{in[0].shape(), in[0].dtype()}, {in[0].shape(), in[0].dtype()}};
  }
  void forward(const Tensors& in, tl::Outputs& out, tl::OpContext& context) const override {
    context.save_for_backward("factor", tl::full_like(in[0], ++runs));
    out[0].copy_from(in[0] * runs);
    out[1].copy_from(in[0] + in[1]);
  }
  Tensors backward(const Tensors& g, const Tensors& /*in*/,
                   const tl::OpContext& context) const override {
    return {g[0] * context.get_saved("factor") + g[1], g[1]};
  }
  mutable int runs = 1;
};

struct AroundCounting : tl::CompositeOp {
  std::string name() const override { return "around"; }
  int num_inputs() const override { return 2; }
  void declare(tl::OpSchema& schema) const override { schema.outputs = 2; }
  Tensors compose(const Tensors& in, tl::OpContext& /*context*/) const override {
    const auto [scaled, shifted] = tl::call<2>("counting", in);
    return {scaled, shifted};
  }
};

TEST_CASE("what forward saves is the caller's to keep, move or drop") {
  tl::Registry registry = make_registry();
  registry.add<Counting>();
  registry.add<AroundCounting>();
  const Tensor x = registry.tensor<float>({1, 2});
  const Tensor g = registry.tensor<float>({10, 100});
  for (int run = 2; const char* name : {"counting", "around"}) {
    CAPTURE(name);
    const tl::PreparedOp op = registry.prepare(name);
    tl::Saved saved;
    const Tensors outputs = op.call({x, x}, {}, &saved);
    CHECK_VALUES(outputs[0], {1.0 * run, 2.0 * run});
    for (tl::NamedValue& named : saved.values) named.value = named.value.as<Tensor>() + 0;
    const Tensor outline = registry.meta({2}, DType::float32);
    const Tensors both = op.gradients({g, g}, {outline, outline}, saved, {true, true});
    CHECK_VALUES(both[0], {10.0 * run + 10, 100.0 * run + 100});
    CHECK_VALUES(both[1], {10, 100});
    const Tensors second = op.gradients({g, std::nullopt}, {x, x}, saved, {false, true});
    CHECK_FALSE(second[0].defined());
    CHECK_VALUES(second[1], {0, 0});
    CHECK_REFUSED(gradient, "[counting] may differ when run again",
                  op.gradients({g, g}, {x, x}, {}, {true, true}));
    ++run;
  }
}

TEST_CASE("a prepared call refuses what it cannot write, and says why") {
  const Tensor x = floats({1, 2, 3, 4});
  const Tensor y = tl::zeros_like(x);
  const tl::PreparedOp neg = standard().prepare("neg");
  CHECK_REFUSED(not_found, "did you mean 'neg'", standard().prepare("nge"));
  CHECK_REFUSED(argument, "[elu] has no attribute 'alfa'",
                standard().prepare("elu", {{"alfa", 1}}));
  CHECK_REFUSED(argument, "[reshape] needs the attribute 'shape'", standard().prepare("reshape"));
  CHECK_REFUSED(arity, "[neg] has 1 outputs, but got 2 buffers", neg.forward({x}, {y, y}));
  CHECK_REFUSED(shape, "[neg] buffer 0 is float32 (2,) on cpu, but its result is float32 (4,)",
                neg.forward({x}, {floats({0, 0})}));
  CHECK_REFUSED(dtype, "buffer 0 is float64", neg.forward({x}, {doubles({0, 0, 0, 0})}));
  CHECK_REFUSED(argument, "expected tensor", neg.forward({x}, {1.0}));
  CHECK_REFUSED(argument, "that has elements", neg.forward({x}, neg.infer({x})));
  CHECK_REFUSED(argument, "of this registry", neg.forward({x}, {make_registry().zeros({4})}));
  CHECK_REFUSED(argument, "cannot run in place", neg.forward({x}, {x}));
  CHECK_REFUSED(argument, "cannot run in place",
                neg.forward({x.view({2}, {1})}, {x.view({2}, {-1}, 2)}));
  CHECK_REFUSED(argument, "overlaps itself", neg.forward({x}, {y.view({4}, {0})}));
  CHECK_REFUSED(argument, "overlaps itself",
                neg.forward({x.view({2, 2}, {2, 1})}, {y.view({2, 2}, {1, 1})}));
  CHECK_REFUSED(gradient, "has no elements", neg.forward(neg.infer({x}), {y}));
  CHECK_REFUSED(device, "cpu has no streams", neg.forward({x}, {y}, {.stream = nullptr}));
  CHECK_VALUES(x, {1, 2, 3, 4});
  CHECK_VALUES(y, {0, 0, 0, 0});
  neg.forward({x.view({2}, {1})}, {x.view({2}, {1}, 2)});
  CHECK_VALUES(x, {1, 2, -1, -2});

  const tl::PreparedOp mul = standard().prepare("mul");
  CHECK_REFUSED(argument, "overlaps another", mul.backward({x}, {x, x}, {}, {y, y}));
  CHECK_REFUSED(arity, "[mul] needs 1 upstream gradients and 2 for the inputs, but got 1 and 1",
                mul.backward({x}, {x, x}, {}, {y}));
  CHECK_REFUSED(arity, "but got 2 and 2", mul.backward({x, x}, {x, x}, {}, {y, std::nullopt}));
  CHECK_REFUSED(shape, "upstream gradient is",
                mul.backward({floats({1})}, {x, x}, {}, {y, std::nullopt}));
  CHECK_REFUSED(gradient, "[mul] b has no gradient",
                mul.backward({x}, {x, 2}, {}, {std::nullopt, y}));
  CHECK_REFUSED(gradient, "has no elements",
                mul.gradients({x}, {x, neg.infer({x})[0]}, {}, {true, false}));
}

TEST_CASE("a prepared call is not fused, and a tape refuses to differentiate through it") {
  const Tensor x = floats({1, 2});
  const Tensor y = tl::zeros_like(x);
  const tl::PreparedOp neg = standard().prepare("neg");
  tl::fuse([&] {
    neg.forward({x * 3}, {y});
    CHECK_VALUES(y, {-3, -6});
  })();
  CHECK_REFUSED(gradient, "[neg] a tape cannot differentiate a prepared call",
                slope([&](const Tensor& t) { return neg.call({t})[0] * t; }, x));
  CHECK_REFUSED(gradient, "[neg] a tape cannot",
                slope([&](const Tensor& t) { return neg.forward({t}, {y}), y * t; }, x));
  CHECK_VALUES(
      slope([&](const Tensor& t) { return tl::no_grad([&] { return neg.call({t})[0]; }) * t; }, x),
      {-1, -2});
}

TEST_CASE("a prepared op takes named inputs, and fails cleanly once its registry is gone") {
  std::optional registry = make_registry();
  const Tensor x = registry->tensor<float>({1, 9});
  const tl::PreparedOp clip = registry->prepare("clip", {{"hi", 6}});
  CHECK_VALUES(clip.call({x})[0], {1, 6});
  CHECK_VALUES(clip.gradients({x}, {x}, {}, {true})[0], {1, 0});
  registry.reset();
  CHECK_REFUSED(argument, "registry has been destroyed", clip.call({x}));
  CHECK_REFUSED(argument, "registry has been destroyed", clip.forward({x}, {x}));
}

TEST_CASE("execute keeps what backward needs of wrapped memory, and a tape around it sees the op") {
  std::vector<float> memory{1, 2};
  const Tensor x = standard().wrap(memory.data(), {2});
  auto context = tl::OpContext::with_grad();
  standard().execute("mul", {x, x}, context);
  memory = {7, 7};
  CHECK_VALUES(standard().backward("mul", floats({1, 1}), {x, x}, context)[0], {1, 2});
  for (const char* op : {"mul", "stack"}) {
    const Numbers want = op[0] == 'm' ? Numbers{14, 14} : Numbers{2, 2};
    CHECK_VALUES(slope([&](const Tensor& t) { return standard().execute(op, {t, t}, context); }, x),
                 want);
  }
}

/// A third party's sum, which the core knows only by what it declares.
struct Total : tl::CustomOp {
  std::string name() const override { return "total"; }
  void declare(tl::OpSchema& schema) const override {
    schema.builtin = tl::Builtin::sum;
    if (has_axes)
      schema.attributes = {tl::AttributeSchema::optional("over", tl::ValueType::integers)};
  }
  tl::Shape infer_output_shape(const Tensors& /*in*/,
                               const tl::OpContext& /*context*/) const override {
    return {};
  }
  void forward(const Tensors& in, tl::Outputs& out, tl::OpContext& /*context*/) const override {
    out[0].sum_from(in[0]);
  }
  bool has_axes = true;
};

TEST_CASE("any op that declares itself a sum joins a fused pass") {
  tl::Registry registry = make_registry();
  registry.add<Total>();
  const tl::Profiler profiler;
  CHECK_VALUES(tl::fuse([&] { return registry.call("total", {registry.arange(4.0) * 2}); })(),
               {12});
  REQUIRE(profiler.entries().size() == 1);
  CHECK(profiler.entries()[0].op == "mul+total");
  auto wrong = std::make_unique<Total>();
  wrong->has_axes = false;
  CHECK_REFUSED(plugin, "its list of axes", registry.replace(std::move(wrong)));
}

}  // namespace
}  // namespace test
