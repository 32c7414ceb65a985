#include <cmath>
#include <thread>

#include "support.hpp"

namespace test {
namespace {

auto constant_op(const char* name, double value) {
  return std::make_unique<tl::BinaryCustomOp>(
      name, [=](double, double) { return value; },
      [=](double, double, double) { return std::pair{value, value}; });
}

TEST_CASE("a registry starts empty, or with the standard ops") {
  const tl::Registry none;
  CHECK(none.empty());
  CHECK_REFUSED(not_found, "no plugin was found", none.get("relu"));
  CHECK(standard().contains("relu"));
  CHECK(standard().get("activations.elu").signature() == "elu(x, alpha=1.0)");
  CHECK(standard().list_ops().front() == "activations.elu");
  CHECK_REFUSED(not_found, "did you mean 'softplus'?", standard().call("sofptlus", {1}));
  CHECK_REFUSED(file, "cannot read the plugin folder",
                tl::Registry::with_standard_ops({.standard_plugins = "absent"}));
}

TEST_CASE("an added op takes the short name, and only replace changes it") {
  auto registry = tl::Registry::with_standard_ops();
  const std::size_t before = registry.size();
  const Tensor x = registry.scalar(2.0);
  registry.add(constant_op("add", 7));
  CHECK(registry.size() == before + 1);
  CHECK_VALUES(x + x, {4});
  const auto [y, tape] = tl::with_tape([&] { return registry.call("add", {x, 0}); });
  CHECK_VALUES(y, {7});
  CHECK_REFUSED(argument, "use replace", registry.add(constant_op("add", 8)));
  CHECK_REFUSED(not_found, "use add", registry.replace(constant_op("other", 8)));
  CHECK_REFUSED(plugin, "letters, digits", registry.add(constant_op("a.b", 8)));
  registry.replace(constant_op("add", 8));
  CHECK_VALUES(registry.call("add", {x, x}), {8});
  CHECK_VALUES(tape.gradient(y, {x})[0], {7});
}

TEST_CASE("an op that holds a tensor is still destroyed with its registry") {
  const auto marker = std::make_shared<int>();
  {
    tl::Registry registry;
    registry.add(std::make_unique<tl::BinaryCustomOp>(
        "holder", [marker, held = registry.scalar(1.0)](double a, double) {
          return a + held.item<double>();
        }));
    CHECK(marker.use_count() > 1);
  }
  CHECK(marker.use_count() == 1);
}

TEST_CASE("arguments are checked against the op's declaration") {
  const Tensor x = floats({-1, 5});
  CHECK_VALUES(standard().call("clip", {x}, {{"hi", 2}}), {-1, 2});
  CHECK_VALUES(standard().call("leaky_relu", {x}, {{"alpha", 2}}), {-2, 5});
  CHECK_REFUSED(argument, "[elu] has no attribute 'alhpa'; did you mean 'alpha'?",
                standard().call("elu", {x}, {{"alhpa", 1}}));
  CHECK_REFUSED(argument, "'alpha' is given twice",
                standard().call("elu", {x}, {{"alpha", 1}, {"alpha", 2}}));
  CHECK_REFUSED(argument, "'lo' is given twice", standard().call("clip", {x, 0}, {{"lo", 1}}));
  CHECK_REFUSED(argument, "takes float; got \"big\"",
                standard().call("elu", {x}, {{"alpha", "big"}}));
  CHECK_REFUSED(argument, "needs the attribute 'to'", standard().call("cast", {x}));
  CHECK_REFUSED(arity, "input 'b' is missing", standard().call("add", {x}));
  CHECK_REFUSED(dtype, "a is float32, b is float64; cast", x + doubles({1}));
  CHECK_REFUSED(dtype, "cond must be bool", tl::where(x, x, x));
  CHECK_REFUSED(shape, "[add] shapes do not broadcast: a is (2,), b is (3,)",
                x + floats({1, 2, 3}));
  CHECK_REFUSED(argument, "another registry", x + tl::Registry().scalar(1.0F));
}

TEST_CASE("a plain number takes the tensor's dtype, if it fits") {
  const Tensor small = standard().scalar<std::int8_t>(1);
  CHECK((doubles({1}) * 0.1).item<double>() == 0.1);
  CHECK((standard().scalar<std::int64_t>(0) + 9007199254740993).item<std::int64_t>() ==
        9007199254740993);
  CHECK((standard().scalar<std::uint64_t>(0) + ~std::uint64_t{0}).item<std::uint64_t>() ==
        ~std::uint64_t{0});
  CHECK_VALUES(2.0 - small, {1});
  CHECK_REFUSED(dtype, "0.5 does not fit int8", small * 0.5);
  CHECK_REFUSED(dtype, "128 does not fit int8", small + 128);
  CHECK_REFUSED(dtype, "nan does not fit int8", small + nan);
  CHECK_REFUSED(dtype, "-1 does not fit uint8", standard().scalar<std::uint8_t>(1) + -1);
  CHECK_REFUSED(dtype, "does not fit int64", standard().scalar<std::int64_t>(1) + 0x1p63);
  CHECK_REFUSED(dtype, "does not fit float16", standard().ones({}, DType::float16) < 1e5);
  CHECK_REFUSED(dtype, "does not fit float32", standard().ones({}, DType::float16) * 1e39);
  CHECK_REFUSED(dtype, "does not fit float32", floats({1}) * Complex(0, 1));
}

TEST_CASE("in arithmetic with a half type a plain number stays a float32") {
  const auto half = [](const Numbers& numbers) {
    return tl::cast(doubles(numbers), DType::float16);
  };
  // 2.048e-5 is 343.6 times float16's least number.
  CHECK_VALUES(half({2048}) * 1e-8, {344 * 0x1p-24});
  CHECK_VALUES(half({0x1p-5}) * 131072, {4096});
  CHECK_VALUES(131072 / half({32}), {4096});
  CHECK_VALUES(half({-65504}) + 70000, {4496});
  CHECK_VALUES(slope([](const Tensor& x) { return x * 131072 * 0x1p-10; }, half({0x1p-5})), {128});

  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    const Tensor x = tl::cast(tl::cast(standard().arange(-3000, 3000), DType::float32) / 7, dtype);
    Numbers products;
    for (const double element : values(x)) products.push_back(static_cast<float>(element) * 0.9F);
    const Tensor want = tl::cast(doubles(products), dtype);
    CHECK(same_bits(x * 0.9, want));
    CHECK(same_bits(tl::fuse([&] { return -(-x * 0.9); })(), want));
  }
}

TEST_CASE("to compare or select, it is rounded to the half type") {
  const Tensor x = standard().full({1}, 0.3, DType::float16);  // which is above 0.3
  CHECK_VALUES(tl::equal(x, 0.3), {1});
  CHECK_VALUES(x > 0.3, {0});
  CHECK_VALUES(slope([](const Tensor& y) { return tl::clip(y, std::nullopt, 0.3); }, x), {1});
  CHECK_VALUES(slope([](const Tensor& y) { return tl::maximum(y, 0.3); }, x), {0.5});
  CHECK_REFUSED(dtype, "does not fit float16", tl::where(x > 0, x, -1e9));
}

TEST_CASE("execute and backward run one op with no tape") {
  const Tensor x = doubles({-1, 2});
  const Tensor upstream = doubles({10, 100});
  const Numbers with_alpha_3{30 / std::exp(1), 100};
  for (tl::OpContext context : {tl::OpContext::with_grad(), tl::OpContext()}) {
    CHECK_VALUES(standard().execute("elu", {x}, context, {{"alpha", 3}}), {3 * std::expm1(-1), 2},
                 1e-15);
    CHECK_VALUES(standard().backward("elu", upstream, {x}, context)[0], with_alpha_3, 1e-15);
    CHECK_VALUES(standard().backward("elu", upstream, {x}, context, {{"alpha", 0}})[0], {0, 100});
    CHECK_VALUES(standard().backward("neg", upstream, {x}, context)[0], {-10, -100});
    CHECK_REFUSED(argument, "attributes are unknown",
                  standard().backward("elu", upstream, {-x}, context));
    CHECK_REFUSED(argument, "attributes are unknown",
                  standard().backward("selu", upstream, {x}, context));
  }
  CHECK_VALUES(standard().backward("elu", upstream, {x}, {}, {{"alpha", 3}})[0], with_alpha_3,
               1e-15);
  CHECK_VALUES(standard().backward("sub", upstream, {x, x})[1], {-10, -100});
  CHECK_FALSE(standard().backward("where", upstream, {x > 0, x, x})[0].defined());
  CHECK_REFUSED(shape, "upstream gradient is", standard().backward("neg", doubles({1}), {x}));
}

TEST_CASE("threads share a registry, from the first load on") {
  const auto registry = tl::Registry::with_standard_ops({.threads = 2});
  const Tensor x = registry.full({100000}, 3, DType::float64);
  std::vector<double> results(8);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      threads.emplace_back([&, i] {
        results[i] =
            values(slope([&](const Tensor& t) { return tl::sum(tl::relu(t) * t * i); }, x)).back();
      });
    }
  }
  CHECK(results == Numbers{0, 6, 12, 18, 24, 30, 36, 42});
}

}  // namespace
}  // namespace test
