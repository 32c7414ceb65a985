#if TL_BLAS
#include <omp.h>
#endif

#include <algorithm>

#include "support.hpp"

namespace test {
namespace {

using tl::Shape;

/// A product of matrices by the binary and reduce plugins.
Tensor by_broadcasting(const Tensor& a, const Tensor& b) {
  return tl::sum(tl::unsqueeze(a, -1) * tl::unsqueeze(b, -3), -2);
}

bool same_values(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && (a.numel() == 0 || tl::min(tl::equal(a, b)).item<bool>());
}

TEST_CASE("matmul follows NumPy's shapes") {
  const Tensor m = counting({2, 3});
  const Tensor v = doubles({1, 10, 100});
  CHECK_VALUES(tl::matmul(m, tl::transpose(m)), {5, 14, 14, 50});
  CHECK_VALUES(tl::matmul(m, v), {210, 543});
  CHECK(tl::matmul(v, v).ndim() == 0);
  CHECK(tl::matmul(v, counting({4, 3, 2})).shape() == Shape{4, 2});
  CHECK(tl::matmul(counting({5, 1, 2, 3}), counting({0, 3, 1})).shape() == Shape{5, 0, 2, 1});
  CHECK_VALUES(slopes("matmul", {counting({1, 1, 2}), counting({0, 2, 1})})[0], {0, 0});

  CHECK_REFUSED(shape, "[matmul] inner sizes differ: a is (2, 3), b is (4, 5)",
                tl::matmul(m, counting({4, 5})));
  CHECK_REFUSED(shape, "do not broadcast", tl::matmul(counting({2, 1, 1}), counting({3, 1, 1})));
  CHECK_REFUSED(rank, "rank 0", tl::matmul(counting({}), v));
  CHECK_REFUSED(rank, "rank 3", tl::bmm(m, tl::transpose(m)));
  CHECK_REFUSED(shape, "batch sizes", tl::bmm(counting({1, 1, 1}), counting({3, 1, 1})));
  CHECK_REFUSED(shape, "axis 0 of lhs", tl::dot_general(m, m, {{0}, {1}}));
  CHECK_REFUSED(axis, "differ in length", tl::dot_general(m, m, {{0}, {}}));
  CHECK_REFUSED(axis, "repeated", tl::dot_general(m, m, {{0}, {0}, {-2}, {1}}));
}

TEST_CASE("products are right in every kernel, layout and conjugation") {
  std::mt19937 random(6);
  // Rows, depth and columns: tiny, vectors, BLAS, several tiles, and a depth that is summed in
  // parts.
  const std::vector<Shape> sizes{{2, 3, 2},   {1, 40, 30}, {30, 40, 1}, {1, 700, 1},
                                 {30, 1, 30}, {9, 70, 13}, {600, 3, 9}, {1, 16500, 2}};
  for (const DType dtype : {DType::int8, DType::uint16, DType::int32, DType::int64, DType::float32,
                            DType::float64, DType::complex64, DType::complex128}) {
    for (const Shape& size : sizes) {
      for (int round = 0; round < 4; ++round) {
        INFO(dtype, " ", tl::Dims(size), " ", round);
        const auto make = [&](tl::Dims shape) { return whole_numbers(random, shape, dtype); };
        const Tensor a = random_view(random, {size[0], size[1]}, make);
        const Tensor b = random_view(random, {size[1], size[2]}, make);
        const tl::DotGeneralConfig config{{1}, {0}, {}, {}, round % 2 == 1, round / 2 == 1};
        CHECK(same_values(
            tl::dot_general(a, b, config),
            by_broadcasting(config.conj_lhs ? tl::conj(a) : a, config.conj_rhs ? tl::conj(b) : b)));
      }
    }
  }
}

TEST_CASE("large products are right across their tiles, with rows that collide in the cache") {
  std::mt19937 random(7);
  for (const DType dtype : {DType::float32, DType::float64, DType::int16}) {
    const auto corner = [&](std::int64_t rows, std::int64_t columns) {
      return tl::slice(whole_numbers(random, {rows, 512}, dtype), {{0, 1}, {rows, columns + 1}});
    };
    const Tensor a = tl::transpose(corner(70, 150));
    const Tensor b = corner(70, 200);
    CHECK(same_values(tl::matmul(a, b), by_broadcasting(a, b)));
  }
}

TEST_CASE("float products are right at the edges of their panels") {
  std::mt19937 random(2);
  for (const DType dtype : {DType::float32, DType::float64}) {
    for (const std::int64_t columns : {4, 8, 9, 16, 17, 33, 70}) {
      for (const auto& [rows, depth] : {std::pair{4, 400}, {9, 1}, {15, 97}}) {
        const auto draw = [&](tl::Dims shape) { return whole_numbers(random, shape, dtype); };
        const Tensor a = random_view(random, {rows, depth}, draw);
        const Tensor b = random_view(random, {depth, columns}, draw);
        CHECK_VALUES(tl::matmul(a, b), values(tl::sum(tl::unsqueeze(a, 2) * b, 1)));
      }
    }
  }
}

TEST_CASE("batches that share either operand") {
  std::mt19937 random(10);
  const auto make = [&](tl::Dims shape) { return whole_numbers(random, shape, DType::complex64); };
  const std::vector<std::pair<Shape, Shape>> shapes{{{9, 20}, {3, 4, 20, 1}},
                                                    {{3, 4, 9, 20}, {20, 5}},
                                                    {{3, 1, 1, 20}, {4, 20, 1}},
                                                    {{4, 9, 20}, {3, 1, 20, 5}}};
  for (int round = 0; round < 40; ++round) {
    const auto& [left, right] = shapes[round % shapes.size()];
    const Tensor a = round < 4 ? make(left) : random_view(random, left, make);
    const Tensor b = round < 4 ? make(right) : random_view(random, right, make);
    CHECK(same_values(tl::matmul(a, b), by_broadcasting(a, b)));
  }
}

TEST_CASE("dot_general pairs any axes") {
  std::mt19937 random(8);
  const auto make = [&](tl::Dims shape) { return whole_numbers(random, shape, DType::float32); };
  const auto shuffled = [&](const Tensor& x, Shape& place) {
    Shape order = tl::other_axes({}, x.ndim());
    std::shuffle(order.begin(), order.end(), random);
    // The free axes, 1 and 2, keep their order.
    const auto first = std::find(order.begin(), order.end(), 1);
    if (const auto second = std::find(order.begin(), order.end(), 2); second < first)
      std::iter_swap(first, second);
    for (std::int64_t i = 0; const std::int64_t axis : order) place[axis] = i++;
    return tl::transpose(x, order);
  };
  for (int round = 0; round < 40; ++round) {
    const Tensor a =
        round % 2 == 0 ? make({2, 2, 9, 3, 4}) : random_view(random, {2, 2, 9, 3, 4}, make);
    const Tensor b =
        round % 4 < 2 ? make({2, 3, 8, 3, 4}) : random_view(random, {2, 3, 8, 3, 4}, make);
    const Tensor want = by_broadcasting(tl::reshape(a, {2, 18, 12}),
                                        tl::transpose(tl::reshape(b, {2, 24, 12}), {0, 2, 1}));
    Shape in_a(5);
    Shape in_b(5);
    const Tensor lhs = shuffled(a, in_a);
    const Tensor rhs = shuffled(b, in_b);
    CHECK(same_values(
        tl::dot_general(lhs, rhs, {{in_a[4], in_a[3]}, {in_b[4], in_b[3]}, {in_a[0]}, {in_b[0]}}),
        tl::reshape(want, {2, 2, 9, 3, 8})));
  }
}

TEST_CASE("integer products are exact and wrap, and bools' are 'any of both'") {
  constexpr std::int64_t big = (std::int64_t{1} << 31) + 1;
  CHECK(tl::matmul(integers({big, 1}), integers({big, 1})).item<std::int64_t>() ==
        4611686022722355202);
  const Tensor bytes = standard().tensor<std::int8_t>({100, -128});
  CHECK_VALUES(tl::matmul(bytes, bytes), {16});
  const Tensor mask = standard().tensor<bool>({true, true, false, false}, {2, 2});
  CHECK_VALUES(tl::matmul(mask, standard().ones({2, 1}, DType::boolean)), {1, 0});
  CHECK_VALUES(tl::matmul(mask, standard().ones({2, 8}, DType::boolean)),
               {1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0});
}

TEST_CASE("a long product keeps its digits, and a zero does not hide a NaN") {
  const Tensor tenths = standard().full({4000000}, 0.1);
  CHECK_VALUES(tl::matmul(tenths, tl::ones_like(tenths)), {4000000 * double{0.1F}}, 2e-7);
  for (const DType dtype : {DType::float32, DType::float64, DType::complex128}) {
    for (const Shape& size : {Shape{2, 2}, {1, 40}, {40, 1}, {40, 40}}) {
      const Tensor a = standard().zeros({size[0], 40}, dtype);
      const Tensor b = standard().full({40, size[1]}, nan, dtype);
      CHECK(tl::min(tl::isnan(tl::matmul(a, b))).item<bool>());
      CHECK(tl::min(tl::isnan(tl::matmul(tl::transpose(b), tl::transpose(a)))).item<bool>());
    }
  }
}

TEST_CASE("transposed, sliced, conjugated and shared operands are not copied") {
  for (const DType dtype : {DType::float32, DType::complex128}) {
    const auto registry = tl::Registry::with_standard_ops();
    const Tensor x = registry.ones({2, 128, 130}, dtype);
    const Tensor part = tl::slice(x, {{0, 1, 2}, {2, 120, 121}});
    const Tensor thin = registry.ones({119, 3}, dtype);
    tl::matmul(tl::transpose(part, {0, 2, 1}), thin);
    tl::dot_general(part, thin, {{2}, {0}, {}, {}, true, true});
    tl::dot_general(thin, part, {{0}, {1}, {}, {}, false, true});
    tl::matmul(tl::slice(tl::reshape(x, {64, 4, 130}), {{0, 0, 0}, {64, 3, 119}}), thin);
    CHECK(registry.cached_bytes() == 0);  // a copy would have been freed into the cache
    tl::matmul(tl::reverse(part), thin);
    CHECK(registry.cached_bytes() > 0);
  }
}

#if TL_BLAS
TEST_CASE("BLAS starts no thread, and the caller's OpenMP setting survives") {
  const auto registry = tl::Registry::with_standard_ops({.threads = 1});
  const auto before = thread_count();
  omp_set_num_threads(5);
  for (const DType dtype : {DType::float32, DType::float64}) {
    const Tensor x = registry.ones({400, 400}, dtype);
    CHECK(values(tl::matmul(x, x)).back() == 400);
  }
  CHECK(thread_count() <= before);
  CHECK(omp_get_max_threads() == 5);
}
#endif

}  // namespace
}  // namespace test
