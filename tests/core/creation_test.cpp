#include "support.hpp"

namespace test {
namespace {

TEST_CASE("arange") {
  const tl::Registry& registry = standard();
  CHECK(same_bits(registry.arange(3), integers({0, 1, 2})));
  CHECK(same_bits(registry.arange(5, -2, -3), integers({5, 2, -1})));
  CHECK(same_bits(registry.arange(2, DType::float64), doubles({0, 1})));
  CHECK(same_bits(registry.arange(0, 0.35, 0.1), floats({0, 0.1F, 0.2F, 0.3F})));
  CHECK(registry.arange(3, 3).numel() == 0);
  CHECK(registry.arange(1.0, -1.0).numel() == 0);
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  CHECK(same_bits(registry.arange(-most, most, most), integers({-most, 0})));
  CHECK(same_bits(registry.arange(most - 1, most), integers({most - 1})));
  CHECK(registry.arange(256, DType::uint8).numel() == 256);

  CHECK_REFUSED(dtype, "[arange] the number 256 does not fit uint8",
                registry.arange(257, DType::uint8));
  CHECK_REFUSED(dtype, "whole numbers; got 0.5", registry.arange(0, 2, 0.5, DType::int64));
  CHECK_REFUSED(argument, "step is 0", registry.arange(0, 1, 0));
  CHECK_REFUSED(argument, "finite", registry.arange(inf));
  CHECK_REFUSED(shape, "too many", registry.arange(1e30));
}

TEST_CASE("from_column_major") {
  const Tensor x = standard().from_column_major<double>({1, 2, 3, 4, 5, 6}, {2, 3});
  CHECK(x.shape() == tl::Shape{2, 3});
  CHECK_VALUES(x, {1, 3, 5, 2, 4, 6});
  CHECK_VALUES(standard().from_column_major<int>({0, 1, 2, 3, 4, 5, 6, 7}, {2, 2, 2}),
               {0, 4, 2, 6, 1, 5, 3, 7});
  CHECK(standard().from_column_major<float>({}, {0, 2}).shape() == tl::Shape{0, 2});
  CHECK_REFUSED(shape, "from 1 values", standard().from_column_major<float>({1}, {2, 3}));
}

TEST_CASE("a seed fixes the stream of random tensors") {
  tl::Random first(standard(), 7);
  tl::Random again(standard(), 7);
  const Tensor drawn = first.normal({100});
  CHECK(same_bits(drawn, again.normal({100})));
  CHECK(!same_bits(drawn, again.normal({100})));
  CHECK(!same_bits(drawn, tl::Random(standard(), 8).normal({100})));
  // The C++ standard gives the 10000th number of mt19937_64 from its default seed.
  CHECK(values(tl::Random(standard(), 5489).uniform({10000}, 0, 1, DType::float64)).back() ==
        9981545732273789042.0 * 0x1p-64);
}

TEST_CASE("random tensors have their distributions") {
  tl::Random random(standard(), 1);
  const auto near = [](const Tensor& x, double want) {
    return std::abs(values(tl::mean(x))[0] - want) < 0.1;
  };
  const Tensor normal = random.normal({40000}, 5, 2);
  CHECK(near(normal, 5));
  CHECK(near((normal - 5) * (normal - 5), 4));
  CHECK(near(tl::imag(random.uniform({4000}, 2, 4, DType::complex64)), 3));
  const Tensor coarse = random.uniform({4000}, 1, 2, DType::bfloat16);
  CHECK_VALUES(tl::stack({tl::min(coarse), tl::max(coarse)}), {1, 2 - 0x1p-7});
  const Tensor dice = random.integers({500}, -3, 3);
  CHECK_VALUES(tl::stack({tl::min(dice), tl::max(dice)}), {-3, 2});
  const Numbers order = values(random.permutation(50));
  CHECK(std::is_permutation(order.begin(), order.end(), values(counting({50})).begin()));
  CHECK(!std::is_sorted(order.begin(), order.end()));

  CHECK_REFUSED(argument, "low < high", random.uniform({1}, 1, 1));
  CHECK_REFUSED(argument, "in float16", random.uniform({1}, 0, 1e6, DType::float16));
  CHECK_REFUSED(argument, "deviation", random.normal({1}, 0, -1));
  CHECK_REFUSED(argument, "low < high", random.integers({1}, 2, 2));
  CHECK_REFUSED(dtype, "not int32", random.normal({1}, 0, 1, DType::int32));
}

}  // namespace
}  // namespace test
