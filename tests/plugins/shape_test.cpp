#include "support.hpp"

namespace test {
namespace {

using tl::Shape;
constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();

bool shares_storage(const Tensor& a, const Tensor& b) {
  return a.handle()->view.data == b.handle()->view.data;
}

TEST_CASE("the views copy nothing") {
  const Tensor x = counting({2, 1, 3});
  const auto check = [&](const Tensor& view, const Shape& shape, const Numbers& want) {
    CHECK(shares_storage(view, x));
    CHECK(view.shape() == shape);
    CHECK_VALUES(view, want);
  };
  check(tl::reshape(x, {-1, 2}), {3, 2}, {0, 1, 2, 3, 4, 5});
  check(tl::transpose(x), {3, 1, 2}, {0, 3, 1, 4, 2, 5});
  check(tl::transpose(x, {-1, 0, 1}), {3, 2, 1}, {0, 3, 1, 4, 2, 5});
  check(tl::squeeze(x), {2, 3}, {0, 1, 2, 3, 4, 5});
  check(tl::squeeze(x, {}), {2, 1, 3}, {0, 1, 2, 3, 4, 5});
  check(tl::unsqueeze(x, {-1, 0}), {1, 2, 1, 3, 1}, {0, 1, 2, 3, 4, 5});
  check(tl::reverse(x), {2, 1, 3}, {5, 4, 3, 2, 1, 0});
  check(tl::reverse(x, -1), {2, 1, 3}, {2, 1, 0, 5, 4, 3});
  check(tl::slice(x, {{1, 0, 0}, {2, 1, 3}, {largest, 1, 2}}), {1, 1, 2}, {3, 5});
  check(tl::slice(x, {{2, 0, 0}, {2, 1, 3}}), {0, 1, 3}, {});
  check(tl::broadcast_in_dim(x, {3, 2, 2}, {2, 1, 0}), {3, 2, 2},
        {0, 3, 0, 3, 1, 4, 1, 4, 2, 5, 2, 5});
  check(tl::extract_diag(x, 2, 0), {2, 1}, {0, 4});
}

TEST_CASE("reshape copies only when no strides would do") {
  std::mt19937 random(2);
  const std::vector<Shape> shapes{{24},      {4, 6},    {6, 4},      {2, 1, 12},
                                  {2, 3, 4}, {4, 3, 2}, {2, 2, 3, 2}};
  int views = 0;
  for (int round = 0; round < 400; ++round) {
    const Tensor x = random_view(random, shapes[random() % shapes.size()], counting);
    const Shape& shape = shapes[random() % shapes.size()];
    // Each element is its own place in the storage, so this asks whether the places are affine.
    const Numbers places = values(x);
    bool is_affine = true;
    for_each_index(shape, [&](const Shape& index) {
      double place = places[0];
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const std::int64_t next = tl::element_count(tl::Dims(shape).subspan(axis + 1));
        if (index[axis] > 0) place += static_cast<double>(index[axis]) * (places[next] - places[0]);
      }
      is_affine = is_affine && place == places[position_of(index, shape)];
    });
    const Tensor reshaped = tl::reshape(x, shape);
    CHECK_VALUES(reshaped, places);
    CHECK(shares_storage(reshaped, x) == is_affine);
    views += is_affine ? 1 : 0;
  }
  CHECK(views > 50);
  CHECK(views < 350);
}

TEST_CASE("a transposed copy is right for every element size, shape and conversion") {
  std::mt19937 random(4);
  for (const DType dtype :
       {DType::int8, DType::int16, DType::float32, DType::int64, DType::complex128}) {
    for (const Shape& shape : {Shape{150, 131}, {3, 3000}, {2, 17, 3, 35}}) {
      for (int round = 0; round < 4; ++round) {
        const auto make = [&](tl::Dims size) { return tl::cast(counting(size) % 127, dtype); };
        const Tensor x = round == 0 ? tl::transpose(make(shape)) : random_view(random, shape, make);
        const auto start = static_cast<std::int64_t>(x.handle()->view.byte_offset) / size_of(dtype);
        Numbers want;
        for_each_index(x.shape(), [&](const Shape& index) {
          want.push_back(static_cast<double>(
              std::inner_product(index.begin(), index.end(), x.strides().begin(), start) % 127));
        });
        CHECK_VALUES(x.contiguous(), want);
        CHECK_VALUES(x, want);
      }
    }
  }
}

TEST_CASE("concatenate and stack") {
  const Tensor a = counting({2, 2});
  CHECK_VALUES(tl::concatenate({a, counting({2, 0}), doubles({8, 9}, {2, 1})}, -1),
               {0, 1, 8, 2, 3, 9});
  CHECK_VALUES(tl::stack({a, a + 10}, 2), {0, 10, 1, 11, 2, 12, 3, 13});
  CHECK_VALUES(slope([](const Tensor& x) { return tl::stack({x, x * 2}); }, a), {3, 3, 3, 3});
  CHECK_REFUSED(shape, "outside axis 0: parts[0] is (2, 2), parts[1] is (2, 3)",
                tl::concatenate({a, counting({2, 3})}));
  CHECK_REFUSED(rank, "parts[1] is (2,)", tl::stack({a, counting({2})}));
  CHECK_REFUSED(rank, "use stack", tl::concatenate({counting({})}));
  CHECK_REFUSED(dtype, "cast", tl::stack({a, floats({1})}));
}

TEST_CASE("pad matches a plain loop, cropping too") {
  const Tensor x = doubles({1, 2, 3});
  for_each_index({13, 13, 3}, [&](const Shape& choice) {
    const auto [low, high, gap] = std::tuple(choice[0] - 8, choice[1] - 8, choice[2]);
    const tl::PadConfig config{{low}, {high}, {gap}};
    const std::int64_t extent = low + 3 + 2 * gap + high;
    if (extent < 0) {
      CHECK_REFUSED(shape, "would have extent", tl::pad(x, config));
      return;
    }
    Numbers want(extent, 9);
    for (std::int64_t i = 0, at = low; i < 3; ++i, at += gap + 1) {
      if (at >= 0 && at < extent) want[at] = static_cast<double>(i + 1);
    }
    CHECK_VALUES(tl::pad(x, config, 9), want);
  });
  CHECK_VALUES(tl::pad(counting({0}), {{1}, {1}, {5}}), {0, 0});
  const tl::Attributes after{{"low", 0}, {"high", 1}};
  CHECK_VALUES(
      standard().backward("pad", doubles({inf, 1e300, 0, 2}), {x, counting({})}, {}, after)[1],
      {2});
  CHECK_REFUSED(shape, "too large", tl::pad(x, {{largest}, {largest}}));
  CHECK_REFUSED(shape, "too large", tl::pad(x, {{0}, {0}, {largest}}));
  CHECK_REFUSED(argument, "negative", tl::pad(x, {{0}, {0}, {-1}}));
  CHECK_REFUSED(rank, "one number", tl::pad(x, {{0}, {0}}, x));
}

TEST_CASE("triangles and diagonals") {
  const Tensor x = doubles({1, nan, 3, 4, 5, 6}, {2, 3});
  CHECK_VALUES(tl::tril(x), {1, 0, 0, 4, 5, 0});
  CHECK_VALUES(tl::triu(x, 2), {0, 0, 3, 0, 0, 0});
  CHECK_VALUES(tl::tril(tl::stack({x, x}), -1), {0, 0, 0, 4, 0, 0, 0, 0, 0, 4, 0, 0});
  CHECK_VALUES(tl::tril(x, largest), values(x));
  CHECK_VALUES(tl::triu(x, -largest - 1), values(x));
  CHECK_VALUES(tl::embed_diag(doubles({nan, 2})), {nan, 0, 0, 2});
  const Tensor embedded = tl::embed_diag(counting({3, 2}) + 1, 1, 0);
  CHECK(embedded.shape() == Shape{2, 3, 2});
  CHECK_VALUES(embedded, {1, 0, 3, 0, 5, 0, 0, 2, 0, 4, 0, 6});
  CHECK_REFUSED(rank, "[tril] needs two axes", tl::tril(counting({3})));
  CHECK_REFUSED(axis, "repeated", tl::extract_diag(x, 1, -1));
}

TEST_CASE("views refuse what does not fit") {
  const Tensor x = counting({2, 3});
  CHECK_REFUSED(shape, "x has 6 elements, not 8", tl::reshape(x, {4, 2}));
  CHECK_REFUSED(shape, "4 does not divide", tl::reshape(x, {4, -1}));
  CHECK_REFUSED(shape, "only one", tl::reshape(x, {-1, -1}));
  CHECK_REFUSED(shape, "negative", tl::reshape(x, {-2, -3}));
  CHECK_REFUSED(shape, "overflows", tl::reshape(x, {largest, largest, 6}));
  CHECK_REFUSED(shape, "could be anything", tl::reshape(counting({0}), {0, -1}));
  CHECK_REFUSED(rank, "perm needs one number for each axis", tl::transpose(x, 0));
  CHECK_REFUSED(axis, "repeated", tl::transpose(x, {0, -2}));
  CHECK_REFUSED(shape, "extent 1", tl::squeeze(x, 0));
  CHECK_REFUSED(axis, "out of range", tl::unsqueeze(x, 3));
  CHECK_REFUSED(shape, "axis 1 has start 0 and limit 4", tl::slice(x, {{0, 0}, {2, 4}}));
  CHECK_REFUSED(argument, "use reverse", tl::slice(x, {{0, 0}, {2, 3}, {1, -1}}));
  CHECK_REFUSED(shape, "does not broadcast", tl::broadcast_in_dim(x, {2, 4}, {0, 1}));
  CHECK_REFUSED(shape, "negative", tl::broadcast_in_dim(x, {-1, 2, 3}, {1, 2}));
}

}  // namespace
}  // namespace test
