#include <algorithm>
#include <numeric>

#include "support.hpp"

namespace test {
namespace {

/// For each result, the elements behind it, found by plain index arithmetic.
std::vector<Numbers> groups(const Tensor& x, const tl::Shape& axes) {
  const auto reduced = tl::resolve_axes(axes, x.ndim());
  const Numbers elements = values(x);
  std::vector<Numbers> result;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    std::size_t target = 0;
    for (std::size_t axis = reduced.size(), rest = i, step = 1; axis-- > 0;
         rest /= x.shape()[axis]) {
      if (reduced[axis]) continue;
      target += rest % x.shape()[axis] * step;
      step *= x.shape()[axis];
    }
    result.resize(std::max(result.size(), target + 1));
    result[target].push_back(elements[i]);
  }
  return result;
}

TEST_CASE("reductions over any axes match a plain loop") {
  std::mt19937 random(2);
  const std::vector<tl::Shape> shapes{{1},        {70001},       {3, 40000},    {20000, 3},
                                      {300, 300}, {5, 1, 9, 17}, {2, 129, 257}, {8, 8, 8}};
  for (const tl::Shape& shape : shapes) {
    const Tensor x = tl::round(random_tensor(random, shape, DType::float64, -999, 999));
    for (unsigned chosen = 0; chosen < 1U << shape.size(); ++chosen) {
      tl::Shape axes;
      for (std::int64_t axis = 0; axis < x.ndim(); ++axis) {
        if ((chosen >> axis & 1) != 0) axes.push_back(axis);
      }
      Numbers sums;
      Numbers maxima;
      Numbers positions;
      for (const Numbers& group : groups(x, axes)) {
        const auto largest = std::max_element(group.begin(), group.end());
        sums.push_back(std::accumulate(group.begin(), group.end(), 0.0));
        maxima.push_back(*largest);
        positions.push_back(static_cast<double>(largest - group.begin()));
      }
      CAPTURE(x.shape());
      CAPTURE(chosen);
      CHECK_VALUES(tl::sum(x, axes), sums);
      CHECK_VALUES(tl::sum(tl::cast(x, DType::int32), axes), sums);
      CHECK_VALUES(tl::max(x, axes), maxima);
      CHECK_VALUES(-tl::min(-x, axes), maxima);
      if (axes.size() == 1) CHECK_VALUES(tl::argmax(x, axes[0]), positions);
    }
  }
}

template <class Argument>
constexpr bool is_an_axis = requires(Tensor x, Argument axis) { tl::max(x, axis); } ||
                            requires(Tensor x, Argument axis) { tl::argmax(x, axis); };
static_assert(is_an_axis<std::size_t> && !is_an_axis<double> && !is_an_axis<bool>);

TEST_CASE("axes and keepdims") {
  const Tensor x = doubles({1, 2, 3, 4, 5, 6}, {2, 3});
  CHECK(tl::sum(x).shape().empty());
  CHECK(tl::sum(x, {}).shape() == x.shape());
  CHECK(tl::sum(x, tl::all_axes, true).shape() == tl::Shape{1, 1});
  CHECK(tl::argmax(x, -1, true).shape() == tl::Shape{2, 1});
  CHECK_VALUES(tl::mean(x, -1), {2, 5});
  CHECK_VALUES(tl::prod(x, 0), {4, 10, 18});
  CHECK_VALUES(tl::sum_squares(x, {0, 1}), {91});
  CHECK_VALUES(tl::argmax(x), {5});
  CHECK_REFUSED(axis, "[sum] axis 2 is out of range", tl::sum(x, 2));
  CHECK_REFUSED(axis, "axis 1 is repeated", tl::sum(x, {1, -1}));
  CHECK_REFUSED(dtype, "cast", tl::sum(x > 2));
}

TEST_CASE("reductions over nothing") {
  const Tensor none = standard().zeros({0, 2});
  CHECK_VALUES(tl::sum(none, 0), {0, 0});
  CHECK_VALUES(tl::prod(none), {1});
  CHECK_VALUES(tl::mean(none), {nan});
  CHECK(tl::max(none, 1).numel() == 0);
  CHECK_REFUSED(shape, "zero elements", tl::max(none, 0));
  CHECK_REFUSED(shape, "zero elements", tl::argmax(none));
}

TEST_CASE("long sums keep their digits, along any axis") {
  const Tensor tenths = standard().full({500000, 2}, 0.1, DType::float64);
  CHECK_VALUES(tl::sum(tenths, 0), {50000, 50000}, 1e-15);
  CHECK_VALUES(tl::sum(tenths), {100000}, 1e-15);
  CHECK_VALUES(tl::mean(tl::cast(tenths, DType::float32), 0), {0.1F, 0.1F});
  const Tensor halves = standard().ones({1 << 17}, DType::float16);
  CHECK_VALUES(tl::mean(halves), {1});
  CHECK(values(slopes("mean", {halves})[0])[0] == 0x1p-17);
  CHECK(values(slopes("max", {halves})[0])[0] == 0x1p-17);
}

TEST_CASE("the float32 mean of twenty million ones is exactly 1") {
  CHECK_VALUES(tl::mean(standard().ones({20000000, 2}), 0), {1, 1});
}

TEST_CASE("argmax finds the first winner of a long row, or of many columns") {
  std::vector<float> row(100000, -1);
  row[70001] = row[99999] = -0.0F;
  row[70002] = 0;
  CHECK_VALUES(tl::argmax(floats(row)), {70001});
  CHECK_VALUES(tl::argmax(tl::cast(floats(row), DType::int8)), {70001});
  row[80000] = row[90000] = std::numeric_limits<float>::quiet_NaN();
  CHECK_VALUES(tl::argmax(floats(row)), {80000});

  std::mt19937 random(1);
  const Tensor x = random_tensor(random, {2, 300, 270}, DType::int16, -50, 50);
  const Numbers elements = values(x);
  Numbers want(2 * 270);
  for_each_index(x.shape(), [&](const tl::Shape& at) {
    double& best = want[at[0] * 270 + at[2]];
    const tl::Shape best_at{at[0], static_cast<std::int64_t>(best), at[2]};
    if (elements[position_of(at, x.shape())] > elements[position_of(best_at, x.shape())])
      best = static_cast<double>(at[1]);
  });
  CHECK_VALUES(tl::argmax(x, 1), want);
}

TEST_CASE("NaN wins, and ties share the gradient") {
  Numbers many(1000, 1);
  many[517] = many[800] = nan;
  CHECK_VALUES(tl::max(doubles(many)), {nan});
  CHECK_VALUES(tl::min(doubles(many)), {nan});
  CHECK_VALUES(tl::argmax(doubles(many)), {517});
  CHECK_VALUES(slopes("max", {doubles({3, 1, 3, 0}, {2, 2})})[0], {0.5, 0, 0.5, 0});
}

TEST_CASE("sum_squares' gradient survives a float16 loss scale") {
  const Tensor x = tl::cast(doubles({0.125, 0}), DType::float16);
  CHECK_VALUES(standard().backward("sum_squares", standard().full({}, 32768, x.dtype()), {x})[0],
               {8192, 0});
}

TEST_CASE("prod's gradient needs no division") {
  const Tensor x = doubles({2, 0, 3, 0, 0, 5, 1e-200, 1e-200, 2}, {3, 3});
  CHECK_VALUES(slopes("prod", {x}, {{"axes", 1}})[0], {0, 6, 0, 0, 0, 0, 2e-200, 2e-200, 0});
}

TEST_CASE("cumsum") {
  const Tensor x = doubles({1, 2, 3, 4, 5, 6}, {2, 3});
  CHECK_VALUES(tl::cumsum(x, 0), {1, 2, 3, 5, 7, 9});
  CHECK_VALUES(tl::cumsum(x, -1), {1, 3, 6, 4, 9, 15});
  CHECK(same_bits(tl::cumsum(x), doubles({1, 3, 6, 10, 15, 21})));
  CHECK_VALUES(slopes("cumsum", {x}, {{"axis", 1}})[0], {3, 2, 1, 3, 2, 1});
  CHECK_VALUES(tl::cumsum(doubles({1, inf, 1, -inf, 1})), {1, inf, inf, nan, nan});
  CHECK_VALUES(tl::cumsum(standard().tensor<std::int8_t>({100, 100, -72})), {100, -56, -128});
  CHECK_REFUSED(axis, "out of range", tl::cumsum(x, 2));

  // More columns than one task takes.
  const Tensor sums = tl::cumsum(counting({3, 200, 300}), 1);
  for_each_index({3, 300}, [&](const tl::Shape& at) {
    const double first = 60000.0 * at[0] + at[1];
    REQUIRE(sums.data<double>()[at[0] * 60000 + 199 * 300 + at[1]] == 200 * first + 300 * 19900);
  });
}

TEST_CASE("running sums do not stall or drift") {
  CHECK(values(tl::cumsum(standard().ones({4096}, DType::bfloat16))).back() == 4096);
  CHECK_VALUES(tl::cumsum(doubles({1, 1e100, 1, -1e100})), {1, 1e100, 1e100, 2});
  CHECK(values(tl::cumsum(standard().full({100000}, 0.1, DType::float64))).back() == 10000);
}

}  // namespace
}  // namespace test
