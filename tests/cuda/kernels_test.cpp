// The hand-written kernels, at the sizes and layouts where they change course.

#include <cmath>
#include <set>

#include "comparison.hpp"

namespace test {
namespace {

using tl::Shape;

/// Starts one element into its storage, so that no wide access is aligned.
Tensor misaligned(const Tensor& x) {
  const Tensor padded = tl::pad(tl::reshape(x, {-1}), {.low = {1}, .high = {0}});
  return padded.view(x.shape(), x.strides(), 1);
}

TEST_CASE("every standard op has a kernel for each of its dtypes" *
          doctest::skip(device_name() == "cpu")) {
  const std::set<std::string> examples_of_cpu_code{"cube",      "dropout", "gap",   "lookup",
                                                   "normalize", "ramp",    "rotary"};
  for (const std::string& name : standard().list_ops()) {
    if (examples_of_cpu_code.contains(standard().get(name).name)) continue;
    const auto kernels = standard().kernels(name);
    tl::DTypes there;
    for (const auto& [device, dtypes] : kernels) there = device == "cpu" ? there : there | dtypes;
    CAPTURE(name);
    CHECK(there == kernels[0].dtypes);
  }
}

TEST_CASE("reductions along any axes, in one pass or several") {
  std::mt19937 random(1);
  const std::vector<std::pair<Shape, Shape>> cases{{{70001}, {0}},
                                                   {{3, 9001}, {1}},
                                                   {{300, 3}, {1}},
                                                   {{9, 600}, {1}},
                                                   {{5000, 2}, {0}},
                                                   {{1100, 8}, {0}},
                                                   {{2, 130, 7}, {1}},
                                                   {{2, 1027}, {0}},
                                                   {{4, 5, 6}, {0, 2}},
                                                   {{4, 5, 6, 3}, {0, 2}},
                                                   {{4, 1, 6}, {0, 2}},
                                                   {{5, 3}, {}},
                                                   {{}, {}}};
  for (const auto& [shape, axes] : cases) {
    for (const DType dtype : {DType::float32, DType::bfloat16, DType::int8, DType::complex128}) {
      const Tensor dense = whole_numbers(random, shape, dtype);
      for (const Tensor& x : {dense, misaligned(dense)}) {
        check_against_cpu("sum", {x}, {{"axes", axes}});
        if (dtype == DType::complex128) continue;
        check_against_cpu("min", {x}, {{"axes", axes}});
        if (axes.size() == 1) check_against_cpu("argmax", {x}, {{"axis", axes[0]}});
      }
    }
    const Tensor near_one = random_tensor(random, shape, DType::float64, 0.99, 1.01);
    check_against_cpu("prod", {near_one}, {{"axes", axes}}, {1024});
    check_against_cpu("mean", {near_one}, {{"axes", axes}}, {8});
  }
}

TEST_CASE("reductions keep NaN, zeros and ties as the CPU does") {
  const Tensor x =
      doubles({0, -0.0, -inf, -0.0, 0, -1, 2, nan, nan, -inf, -inf, -inf, 0, 5, 3}, {5, 3});
  for (const int axis : {0, 1}) {
    for (const char* op : {"sum", "max", "prod"}) check_against_cpu(op, {x}, {{"axes", axis}}, {1});
    check_against_cpu("argmax", {x}, {{"axis", axis}});
  }
  check_against_cpu("sum", {doubles({-0.0, -0.0})});
  check_against_cpu("argmax", {integers({INT64_MIN, INT64_MIN})});
  check_against_cpu("max", {tl::cast(integers({1, -1, -2}), DType::uint64)});
  check_against_cpu("mean", {floats({3e38, 3e38})});
}

TEST_CASE("softmax over short and long rows, and at its limits") {
  std::mt19937 random(2);
  for (const char* op : {"softmax", "log_softmax"}) {
    for (const Shape& shape : {Shape{70, 1}, {33, 10}, {5, 600}, {2, 5001}}) {
      for (const DType dtype : {DType::float32, DType::float16}) {
        const Tensor x = random_tensor(random, shape, dtype, -10, 10);
        check_against_cpu(op, {x}, {}, {16, 1});
        check_against_cpu(op, {misaligned(x)}, {{"axis", 0}}, {16, 1});
      }
    }
    const Tensor limits = doubles(
        {0, -inf, -80, -inf, -inf, -inf, inf, 0, 0, nan, 0, 0, 3e38, -3e38, 3e38, 0, -20, -30},
        {6, 3});
    check_against_cpu(op, {tl::cast(limits, DType::float32)}, {}, {8});
  }
  const Tensor x = floats({0, 0, 0}).to(device());
  const auto [y, tape] = tl::with_tape([&] { return tl::log_softmax(x); });
  CHECK_VALUES(tape.gradient(y, {x}, floats({3e38, 3e38, 0}).to(device()))[0], {1e38, 1e38, -2e38},
               1e-6);
}

TEST_CASE("copies of every element size: transposed, sliced and broadcast") {
  std::mt19937 random(3);
  for (const DType dtype :
       {DType::uint8, DType::float16, DType::float32, DType::int64, DType::complex128}) {
    const Tensor x = random_tensor(random, {3, 45, 64}, dtype, 0, 200);
    const Tensors views{tl::transpose(x, {0, 2, 1}),
                        tl::transpose(x),
                        tl::transpose(x, {1, 0, 2}),
                        tl::transpose(tl::reshape(x, {135, 32, 2}), {1, 0, 2}),
                        tl::reverse(x),
                        tl::slice(x, {.starts = {1, 2, 3}, .limits = {3, 40, 35}}),
                        x.view({4, 64}, {0, 1}),
                        x.view({64, 5}, {1, 0}),
                        x.view(Shape(9, 2), {1, 3, 9, 27, 81, 243, 729, 2, 5})};
    for (const Tensor& view : views) CHECK(same_bits(with_same_layout(view).contiguous(), view));
  }
}

TEST_CASE("products of every layout, with batches that do not merge") {
  std::mt19937 random(4);
  const std::vector<std::pair<Shape, Shape>> cases{{{5}, {5}},
                                                   {{4, 1}, {1, 6}},
                                                   {{1, 7}, {7, 1}},
                                                   {{3, 1, 4, 5}, {2, 5, 3}},
                                                   {{9}, {2, 9, 10}},
                                                   {{2, 9, 10}, {10}},
                                                   {{3, 2, 17, 9}, {3, 2, 9, 8}}};
  for (const auto& [a, b] : cases) {
    for (const DType dtype : {DType::float32, DType::float16, DType::complex64, DType::int16}) {
      for (int round = 0; round < 4; ++round) {
        const auto make = [&](tl::Dims storage) { return whole_numbers(random, storage, dtype); };
        check_against_cpu("matmul", {random_view(random, a, make), random_view(random, b, make)},
                          {}, exact_sums);
      }
    }
  }
}

TEST_CASE("scatter meets colliding updates in the CPU's order") {
  std::mt19937 random(5);
  for (const char* combine : {"add", "replace", "mul", "max"}) {
    const Tensor indices = random_tensor(random, {600, 1}, DType::int16, -2, 6);
    const tl::Attributes rows{{"update_window_dims", 1},
                              {"inserted_window_dims", 0},
                              {"scatter_dims_to_operand_dims", 0},
                              {"combine", combine}};
    const auto draw = [&](tl::Dims shape) {
      return random_tensor(random, shape, DType::float32, 0.9, 1.1);
    };
    check_against_cpu("scatter", {draw({4, 6}), indices, draw({600, 6})}, rows);
    check_against_cpu("scatter", {draw({4, 6}), indices, draw({600, 5})}, rows);
    // The windows overlap, and their own axis comes before the one that numbers them.
    check_against_cpu("scatter",
                      {draw({5, 1, 4}), tl::reshape(indices, {300, 2}), draw({3, 300, 2})},
                      {{"update_window_dims", {0, 2}},
                       {"inserted_window_dims", 1},
                       {"scatter_dims_to_operand_dims", {2, 0}},
                       {"combine", combine}});
  }
}

TEST_CASE("indices of every dtype, however far outside") {
  const Tensor x = counting({5, 4});
  const tl::Attributes rows{{"offset_dims", 1},
                            {"collapsed_slice_dims", 0},
                            {"start_index_map", 0},
                            {"slice_sizes", {1, 4}}};
  for (const DType dtype : tl::every_dtype) {
    if (!tl::dtypes::integers.contains(dtype)) continue;
    check_against_cpu("gather", {x, tl::cast(doubles({-inf, inf, 2}, {3, 1}), dtype)}, rows);
    check_against_cpu("take", {x, tl::cast(integers({3, 0, 3}), dtype)}, {{"axis", 1}});
  }
  check_against_cpu("take", {x, standard().scalar<std::int64_t>(-5)});
  check_against_cpu("dynamic_slice", {counting({}), integers({})}, {{"sizes", Shape{}}});
  CHECK_VALUES(tl::call("take", {x.to(device()), tl::Value({-1})}), {16, 17, 18, 19});
}

TEST_CASE("complex functions, near and far") {
  const Numbers parts{0,    -0.0, 1,      -1,    0.6,      0.8, -2.5, 30,
                      -710, 1e-9, 1e-310, 1e160, -1.7e308, inf, -inf, nan};
  std::vector<Complex> grid;
  std::vector<Complex> finite;
  for (const double re : parts) {
    for (const double im : parts) (std::isfinite(re + 0 * im) ? finite : grid).emplace_back(re, im);
  }
  const Tensor z = standard().tensor(finite);
  for (const char* op : {"sqrt", "exp", "log", "sin", "cos", "tanh", "reciprocal", "abs"}) {
    CAPTURE(std::string(op));
    CHECK_EQ(disagreement(tl::call(op, {z.to(device())}), tl::call(op, {z}), {8}), "");
    // C99 leaves many signs open there.
    const Tensor special = standard().tensor(grid);
    CHECK_EQ(disagreement(tl::abs(tl::call(op, {special.to(device())}).to(tl::cpu)),
                          tl::abs(tl::call(op, {special})), {8}),
             "");
  }
}

TEST_CASE("indices past 32 bits") {
  constexpr std::int64_t far = (std::int64_t{1} << 31) + 16;
  const tl::MutableTensor storage = standard().uninitialized({far + 3}, DType::uint8, device());
  const tl::MutableTensor ends(storage.view({2, 3}, {far, 1}));
  ends.copy_from(counting({2, 3}).to(device()));
  CHECK_VALUES(ends + ends, {0, 2, 4, 6, 8, 10});
  CHECK_VALUES(tl::take(storage, integers({far + 2, 1}).to(device())), {5, 1});
  CHECK_VALUES(tl::matmul(ends, tl::transpose(ends)), {5, 14, 14, 50});
}

TEST_CASE("rms_norm gives its formula's value and gradients") {
  std::mt19937 random(6);
  const Tensors inputs{random_tensor(random, {3, 2, 77}, DType::float32, -2, 2).to(device()),
                       random_tensor(random, {77}, DType::float32, -2, 2).to(device())};
  const Tensors wide{tl::cast(inputs[0].readable(), DType::float64),
                     tl::cast(inputs[1].readable(), DType::float64)};
  const auto [want, tape] = tl::with_tape(
      [&] { return wide[0] * wide[1] / tl::sqrt(tl::mean(wide[0] * wide[0], -1, true) + 1e-6); });
  const Tensors gradients = slopes("rms_norm", inputs);
  CHECK_EQ(disagreement(tl::call("rms_norm", inputs), tl::cast(want, DType::float32), {1}), "");
  for (const int i : {0, 1}) {
    CHECK_EQ(
        disagreement(gradients[i], tl::cast(tape.gradient(want, wide)[i], DType::float32), {4, 1}),
        "");
  }
}

}  // namespace
}  // namespace test
