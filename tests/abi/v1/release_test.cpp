// Plugins that were built with release 0.1.0 must load and give these results in every later host.

#include <cmath>

#include "support.hpp"

namespace test {
namespace {

struct Released {
  Released() {
    registry.load_plugins(TL_RELEASED_PLUGINS);
    REQUIRE(registry.problems().empty());
  }

  Tensor tensor(const Numbers& numbers, DType dtype) const {
    return tl::cast(registry.tensor(numbers), dtype);
  }

  tl::Registry registry = tl::Registry::with_standard_ops();
};

Tensor snake(const Tensor& x) { return tl::call("acme.snake", {x}, {{"alpha", 2.0}}); }

Numbers points() { return {-1, 0.5, 2}; }

Numbers at_points(double (*function)(double)) {
  Numbers results = points();
  std::ranges::transform(results, results.begin(), function);
  return results;
}

Numbers snake_values() {
  return at_points([](double x) { return x + (1 - std::cos(4 * x)) / 4; });
}
Numbers snake_slopes() {
  return at_points([](double x) { return 1 + std::sin(4 * x); });
}

TEST_CASE_FIXTURE(Released, "formulas run in each float dtype, alone and fused") {
  for (const auto& [dtype, tolerance] : {std::pair{DType::float64, 1e-13},
                                         {DType::float32, 1e-6},
                                         {DType::float16, 0x1p-10},
                                         {DType::bfloat16, 0x1p-7}}) {
    const Tensor x = tensor(points(), dtype);
    CHECK_VALUES(snake(x), snake_values(), tolerance);
    CHECK_VALUES(slope(snake, x), snake_slopes(), tolerance);
    const auto fused = tl::fuse([](const Tensor& given) { return snake(-(-given)); });
    CHECK_VALUES(fused(x), snake_values(), tolerance);
    CHECK_VALUES(slope(fused, x), snake_slopes(), tolerance);
  }
  const Tensor x = registry.tensor<double>({0.3, -2});
  CHECK_VALUES(registry.call("fake_quantize", {x}), {0.25, -1});
  CHECK_VALUES(slopes("fake_quantize", {x})[0], {1, 0});
  CHECK_REFUSED(argument, "step must be positive",
                registry.call("fake_quantize", {x}, {{"step", 0}}));
  CHECK_VALUES(registry.call("layers.swiglu", {std::log(3.0), x}),
               {0.225 * std::log(3.0), -1.5 * std::log(3.0)}, 1e-13);
  CHECK_VALUES(registry.call("gap", {x, 1}), {0.49, 9}, 1e-13);
}

TEST_CASE_FIXTURE(Released, "a CustomOp gets back the number or the tensor that it saved") {
  const Tensor x = registry.tensor<float>({3, 4});
  CHECK_VALUES(registry.call("normalize", {x}), {0.6, 0.8}, 1e-6);
  CHECK_VALUES(slopes("normalize", {x})[0], {0.032, -0.024}, 1e-5);

  // The root mean square of 1 and 7 is 5.
  const Tensors inputs{registry.tensor<double>({1, 7}), registry.tensor<double>({2, 1})};
  CHECK_VALUES(registry.call("norms.rms_norm", inputs, {{"epsilon", 0}}), {0.4, 1.4}, 1e-13);
  const Tensors gradients = slopes("norms.rms_norm", inputs, {{"epsilon", 0}});
  CHECK_VALUES(gradients[0], {0.364, -0.052}, 1e-13);
  CHECK_VALUES(gradients[1], {0.2, 1.4}, 1e-13);
}

TEST_CASE_FIXTURE(Released, "composite and view ops are differentiated") {
  const Tensor x = registry.tensor<double>({1, 2, 3, 6});
  CHECK_VALUES(registry.call("variance", {x}), {3.5});
  CHECK_VALUES(slopes("variance", {x})[0], {-1, -0.5, 0, 1.5});
  CHECK_VALUES(registry.call("flip", {x}), {6, 3, 2, 1});
  CHECK_VALUES(slope([&](const Tensor& y) { return tl::call("flip", {y}) * tl::detach(x); }, x),
               {6, 3, 2, 1});
}

TEST_CASE_FIXTURE(Released, "a kernel gives another plugin's op a new dtype") {
  const Tensor x = registry.tensor<double>({3, 4});
  CHECK_VALUES(registry.call("normalize", {x}, {{"epsilon", 75}}), {0.3, 0.4}, 1e-13);
  CHECK_VALUES(slopes("normalize", {x}, {{"epsilon", 0}})[0], {0.032, -0.024}, 1e-13);
}

TEST_CASE_FIXTURE(Released, "a device runs traces, fused groups, and its kernels for other ops") {
  const Tensor x = tensor(points(), DType::float32).to("vault:1");
  CHECK(to_string(snake(x).device()) == "vault:1");
  CHECK_VALUES(snake(x).readable(), snake_values(), 1e-6);
  CHECK_VALUES(slope(snake, x).readable(), snake_slopes(), 1e-6);

  const auto loss = [](const Tensor& w) { return tl::sum(tl::relu(w * 2 + 1) * tl::matmul(w, w)); };
  const auto [value, gradient] = tl::fuse(tl::value_and_grad(loss))(x);
  CHECK_VALUES(value.readable(), {7 * 5.25});
  CHECK_VALUES(gradient.readable(), {-14, 2 * 5.25 + 7, 2 * 5.25 + 28});
  CHECK_VALUES((tensor({2048}, DType::float16).to("vault") * 0.5).readable(), {1024});
}

TEST_CASE_FIXTURE(Released, "a plugin in plain C runs") {
  const Tensor x = registry.tensor<double>({2, 9, -1, 4});
  CHECK_VALUES(registry.call("spread", {x}), {10});
  CHECK_VALUES(slopes("spread", {x.view({4}, {-1}, 3)}, {{"scale", 2}})[0], {0, -2, 2, 0});
  CHECK_REFUSED(shape, "[spread] x is empty", registry.call("spread", {x.view({0}, {1})}));
  CHECK_VALUES(registry.call("triple", {registry.tensor<float>({1, -2})}), {3, -6});
  CHECK_VALUES(slopes("triple", {registry.tensor<float>({1, -2})})[0], {3, 3});
  CHECK_REFUSED(plugin, "status 99 and no message", registry.call("plain_c.relu", {x}));
  CHECK_VALUES(tl::relu(x), {2, 9, 0, 4});
}

}  // namespace
}  // namespace test
