#include <cmath>

#include "support.hpp"

namespace test {
namespace {

TEST_CASE("slopes at the kinks") {
  const Tensor zero = floats({0});
  CHECK_VALUES(slopes("relu", {zero})[0], {0});
  CHECK_VALUES(slopes("leaky_relu", {zero}, {{"alpha", 0.25}})[0], {0.25});
  CHECK_VALUES(slopes("elu", {zero}, {{"alpha", 0.25}})[0], {0.25});
  CHECK_VALUES(slopes("softplus", {zero})[0], {0.5});
  CHECK_VALUES(slopes("hard_sigmoid", {floats({-3, 3})})[0], {0, 0});
  CHECK_VALUES(slopes("hard_swish", {floats({-3, 3})})[0], {0, 1});
}

TEST_CASE("the gated activations have their limits at infinity, in every float dtype") {
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::float64}) {
    const Tensor ends = tl::cast(doubles({-inf, inf, nan}), dtype);
    for (const char* op : {"swish", "mish", "gelu", "gelu_erf", "hard_swish", "softplus"}) {
      CAPTURE(op);
      CHECK_VALUES(tl::call(op, {ends}), {0, inf, nan});
      CHECK_VALUES(slopes(op, {ends})[0], {0, 1, nan});
    }
  }
}

TEST_CASE("an infinite upstream gradient does not leak through a closed gate") {
  CHECK_VALUES(standard().backward("relu", doubles({inf, inf}), {doubles({-1, 1})})[0], {0, inf});
}

TEST_CASE("attributes take effect") {
  const Tensor x = doubles({-1, 2});
  CHECK_VALUES(tl::leaky_relu(x, 0.5), {-0.5, 2});
  CHECK_VALUES(tl::elu(x, 2), {2 * std::expm1(-1), 2}, 1e-15);
  CHECK_VALUES(tl::selu(x, 2, 3), {6 * std::expm1(-1), 6}, 1e-15);
  CHECK_VALUES(tl::hard_sigmoid(x, -0.25, 0.25), {0.5, 0});
}

TEST_CASE("the typed functions have the ops' defaults") {
  const Tensor x = doubles({-1, 2});
  CHECK(same_bits(tl::leaky_relu(x), tl::call("leaky_relu", {x})));
  CHECK(same_bits(tl::elu(x), tl::call("elu", {x})));
  CHECK(same_bits(tl::selu(x), tl::call("selu", {x})));
  CHECK(same_bits(tl::hard_sigmoid(x), tl::call("hard_sigmoid", {x})));
}

}  // namespace
}  // namespace test
