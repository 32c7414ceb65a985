// The hand-written kernels, at the sizes and layouts where they change course.

#include "comparison.hpp"

namespace test {
namespace {

using tl::Shape;

Tensor singles(const Numbers& values, tl::Dims shape) {
  return tl::cast(doubles(values, shape), DType::float32);
}

TEST_CASE("reductions along any axes, over one level or several") {
  std::mt19937 random(1);
  const std::vector<std::pair<Shape, Shape>> cases{{{70001}, {0}},         {{3, 4097}, {1}},
                                                   {{300, 16}, {1}},       {{257, 5}, {0}},
                                                   {{2, 130, 7}, {1}},     {{4, 5, 6}, {0, 2}},
                                                   {{9, 5, 6, 3}, {0, 2}}, {{4, 1, 6}, {0, 2}},
                                                   {{5, 3}, {}},           {{}, {}}};
  for (const auto& [shape, axes] : cases) {
    for (const DType dtype : {DType::float32, DType::int32}) {
      const auto make = [&](tl::Dims storage) { return whole_numbers(random, storage, dtype); };
      const Tensor x = random_view(random, shape, make);
      check_against_cpu("sum", {x}, {{"axes", axes}});
      check_against_cpu("min", {x}, {{"axes", axes}}, exact_sums);
      if (axes.size() == 1) check_against_cpu("argmax", {x}, {{"axis", axes[0]}});
    }
    const Tensor near_one = random_tensor(random, shape, DType::float32, 0.99, 1.01);
    check_against_cpu("prod", {near_one}, {{"axes", axes}}, {512});
    check_against_cpu("mean", {near_one}, {{"axes", axes}}, {8});
  }
}

TEST_CASE("reductions keep NaN, zeros and ties, and do not overflow on the way") {
  const Tensor x =
      singles({0, -0.0, -inf, -0.0, 0, -1, 2, nan, nan, -inf, -inf, -inf, 0, 5, 3}, {5, 3});
  for (const int axis : {0, 1}) {
    for (const char* op : {"sum", "max", "min", "prod"})
      check_against_cpu(op, {x}, {{"axes", axis}}, {1});
    check_against_cpu("argmax", {x}, {{"axis", axis}});
  }
  CHECK_VALUES(tl::sum(floats({3e38, 3e38, -3e38}).to(device())), {3e38}, 1e-6);
  CHECK_VALUES(tl::mean(floats({3e38, 3e38}).to(device())), {3e38}, 1e-6);
  CHECK_VALUES(tl::prod(floats({1e30, 1e30, 1e-30, 1e-29}).to(device())), {10}, 1e-6);
  CHECK_VALUES(tl::prod(floats({0, 0, 0, 0, 0, 1e30, 1e30}).to(device())), {0});
}

TEST_CASE("softmax over short and long rows, and at its limits") {
  std::mt19937 random(2);
  for (const char* op : {"softmax", "log_softmax"}) {
    for (const Shape& shape : {Shape{70, 1}, {33, 10}, {2, 5001}}) {
      const Tensor x = random_tensor(random, shape, DType::float32, -10, 10);
      for (const int axis : {0, 1}) check_against_cpu(op, {x}, {{"axis", axis}}, {16, 1});
    }
    const Tensor limits = singles(
        {0, -inf, -80, -inf, -inf, -inf, inf, 0, 0, nan, 0, 0, 3e38, -3e38, 3e38, 0, -20, -30},
        {6, 3});
    check_against_cpu(op, {limits}, {}, {8});
  }
  const Tensor x = floats({0, 0, 0}).to(device());
  const auto [y, tape] = tl::with_tape([&] { return tl::log_softmax(x); });
  CHECK_VALUES(tape.gradient(y, {x}, floats({3e38, 3e38, 0}).to(device()))[0], {1e38, 1e38, -2e38},
               1e-6);
}

TEST_CASE("products of every layout, past a tile's edge and past a slice's depth") {
  std::mt19937 random(4);
  const std::vector<std::pair<Shape, Shape>> cases{{{5}, {5}},
                                                   {{4, 1}, {1, 6}},
                                                   {{3, 1, 4, 5}, {2, 5, 3}},
                                                   {{9}, {2, 9, 10}},
                                                   {{2, 9, 10}, {10}},
                                                   {{3, 2, 17, 9}, {3, 2, 9, 8}},
                                                   {{65, 33}, {33, 130}},
                                                   {{2, 3, 2500}, {2500, 5}}};
  for (const auto& [a, b] : cases) {
    for (const DType dtype : {DType::float32, DType::int32, DType::boolean}) {
      const auto make = [&](tl::Dims storage) { return whole_numbers(random, storage, dtype); };
      for (int round = 0; round < 3; ++round) {
        check_against_cpu("matmul", {random_view(random, a, make), random_view(random, b, make)},
                          {}, exact_sums);
      }
    }
  }
}

TEST_CASE("scatter meets colliding updates in order") {
  std::mt19937 random(5);
  for (const std::string combine : {"add", "replace", "mul", "max"}) {
    const Tensor indices = random_tensor(random, {1500, 1}, DType::int32, -2, 6);
    const tl::Attributes rows{{"update_window_dims", 1},
                              {"inserted_window_dims", 0},
                              {"scatter_dims_to_operand_dims", 0},
                              {"combine", combine}};
    const auto draw = [&](tl::Dims shape) {
      return combine == "add" ? whole_numbers(random, shape, DType::float32)
                              : random_tensor(random, shape, DType::float32, 0.9, 1.1);
    };
    const Tolerance tolerance = combine == "mul" ? Tolerance{64} : exact_sums;
    check_against_cpu("scatter", {draw({4, 6}), indices, draw({1500, 6})}, rows, tolerance);
    // The windows overlap, and their own axis comes before the one that numbers them.
    check_against_cpu("scatter",
                      {draw({5, 1, 4}), tl::reshape(indices, {750, 2}), draw({3, 750, 2})},
                      {{"update_window_dims", {0, 2}},
                       {"inserted_window_dims", 1},
                       {"scatter_dims_to_operand_dims", {2, 0}},
                       {"combine", combine}},
                      tolerance);
  }
}

TEST_CASE("indices of each dtype, however far outside") {
  const Tensor x = tl::cast(counting({5, 4}), DType::float32);
  const tl::Attributes rows{{"offset_dims", 1},
                            {"collapsed_slice_dims", 0},
                            {"start_index_map", 0},
                            {"slice_sizes", {1, 4}}};
  for (const DType dtype : {DType::int32, DType::uint32, DType::int64}) {
    check_against_cpu("gather", {x, tl::cast(doubles({-inf, inf, 0x1p32, 2}, {4, 1}), dtype)},
                      rows);
    check_against_cpu("take", {x, tl::cast(integers({3, 0, 3}), dtype)}, {{"axis", 1}});
  }
  CHECK_VALUES(tl::call("take", {x.to(device()), tl::Value({-1})}), {16, 17, 18, 19});
  CHECK_REFUSED(value,
                "[take] index -4294967296 is out of range for axis 0 of x, whose extent is 5",
                tl::take(x.to(device()), integers({1, -(1LL << 32)}).to(device())).to(tl::cpu));
}

TEST_CASE("bools that share a word are moved one by one") {
  std::mt19937 random(7);
  const Tensor x = whole_numbers(random, {7, 9}, DType::boolean);
  const auto rearranged = [](const Tensor& given) {
    const Tensor joined = tl::concatenate({given, tl::logical_not(given), given}, 1);
    return tl::slice(tl::reshape(joined, {-1}), {.starts = {3}, .limits = {186}});
  };
  CHECK(same_bits(rearranged(x.to(device())), rearranged(x)));
}

TEST_CASE("a copy may stay within one tensor's storage") {
  const Tensor x = floats({1, 2, 3, 4}).to(device());
  tl::MutableTensor(x.view({2}, {1}, 2)).copy_from(x.view({2}, {-1}, 1));
  CHECK_VALUES(x, {1, 2, 2, 1});
}

}  // namespace
}  // namespace test
