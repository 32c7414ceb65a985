#include <algorithm>
#include <optional>

#include "support.hpp"

namespace test {
namespace {

using tl::Shape;

/// Random dimension numbers, and StableHLO's rule for them one element at a time.
struct RandomWindows {
  RandomWindows(std::mt19937& random, Shape x_shape, const Shape& batch_shape)
      : shape(std::move(x_shape)), batch(batch_shape) {
    const auto below = [&](std::int64_t limit) {
      return static_cast<std::int64_t>(random() % limit);
    };
    for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      const bool collapses = below(3) == 0;
      config.slice_sizes.push_back(collapses ? 1
                                             : 1 + below(std::min<std::int64_t>(shape[axis], 9)));
      (collapses ? config.collapsed_slice_dims : kept).push_back(axis);
      if (below(3) != 0) config.start_index_map.push_back(axis);
    }
    std::shuffle(config.start_index_map.begin(), config.start_index_map.end(), random);
    const auto rank = std::ssize(kept) + std::ssize(batch);
    const Shape all = tl::other_axes({}, rank);
    std::sample(all.begin(), all.end(), std::back_inserter(config.offset_dims), kept.size(),
                random);
    batch_axes = tl::other_axes(config.offset_dims, rank);
    dense_shape.resize(rank);
    for (std::size_t i = 0; i < kept.size(); ++i)
      dense_shape[config.offset_dims[i]] = config.slice_sizes[kept[i]];
    for (std::size_t i = 0; i < batch.size(); ++i) dense_shape[batch_axes[i]] = batch[i];

    for_each_index(batch, [&](const Shape&) {
      for (const std::int64_t axis : config.start_index_map)
        starts.push_back(below(shape[axis] + 4) - 3);
    });
    Shape last_holds_vectors = batch;
    last_holds_vectors.push_back(std::ssize(config.start_index_map));
    config.index_vector_dim = below(std::ssize(batch) + 1);
    Shape order = tl::other_axes({}, std::ssize(batch));
    order.insert(order.begin() + config.index_vector_dim, std::ssize(batch));
    indices = tl::transpose(standard().tensor(starts, last_holds_vectors), order);
  }

  /// Calls `visit(in_dense, in_x)` window by window, for the elements that are inside x.
  void for_each_element(bool clamps,
                        const std::function<void(std::int64_t, std::int64_t)>& visit) const {
    auto start = starts.begin();
    Shape dense_index(dense_shape.size());
    for_each_index(batch, [&](const Shape& which) {
      Shape origin(shape.size());
      for (const std::int64_t axis : config.start_index_map) {
        origin[axis] =
            clamps ? std::clamp<std::int64_t>(*start, 0, shape[axis] - config.slice_sizes[axis])
                   : *start;
        ++start;
      }
      for (std::size_t i = 0; i < batch.size(); ++i) dense_index[batch_axes[i]] = which[i];
      for_each_index(config.slice_sizes, [&](Shape index) {
        for (std::size_t i = 0; i < kept.size(); ++i)
          dense_index[config.offset_dims[i]] = index[kept[i]];
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
          index[axis] += origin[axis];
          if (index[axis] < 0 || index[axis] >= shape[axis]) return;
        }
        visit(position_of(dense_index, dense_shape), position_of(index, shape));
      });
    });
  }

  tl::ScatterConfig scattering(const char* combine) const {
    return {config.offset_dims, config.collapsed_slice_dims, config.start_index_map,
            config.index_vector_dim, combine};
  }

  Shape shape;
  Shape batch;
  Shape kept;
  Shape batch_axes;
  Shape dense_shape;
  Shape starts;
  tl::GatherConfig config;
  Tensor indices;
};

void for_random_windows(const std::function<void(const RandomWindows&, std::mt19937&)>& check) {
  std::mt19937 random(9);
  // The last three are cut into several slabs.
  const std::vector<Shape> shapes{{},           {5},    {4, 6},     {3, 1, 4},
                                  {1, 5, 3, 2}, {9000}, {12, 1100}, {1, 9, 60, 40}};
  const std::vector<Shape> batches{{}, {7}, {3, 1, 4}};
  for (int round = 0; round < 144; ++round) {
    CAPTURE(round);
    check({random, shapes[round % shapes.size()], batches[round % batches.size()]}, random);
  }
}

TEST_CASE("gather and its gradient follow the specification") {
  for_random_windows([](const RandomWindows& windows, std::mt19937& /*random*/) {
    const Tensor x = counting(windows.shape);
    Numbers want(tl::element_count(windows.dense_shape));
    Numbers gradient(x.numel());
    windows.for_each_element(true, [&](std::int64_t in_dense, std::int64_t in_x) {
      want[in_dense] = static_cast<double>(in_x);
      gradient[in_x] += static_cast<double>(in_dense);
    });
    const auto [y, tape] =
        tl::with_tape([&] { return tl::gather(x, windows.indices, windows.config); });
    CHECK(y.shape() == windows.dense_shape);
    CHECK_VALUES(y, want);
    CHECK_VALUES(tape.gradient(y, {x}, counting(y.shape()))[0], gradient);
  });
}

TEST_CASE("so does scatter, in which the last index wins") {
  for_random_windows([](const RandomWindows& windows, std::mt19937& /*random*/) {
    const Tensor x = counting(windows.shape);
    const Tensor updates = counting(windows.dense_shape) + 0.5;
    Numbers added = values(x);
    Numbers replaced = added;
    Numbers for_added(updates.numel());
    Numbers for_replaced(updates.numel());
    windows.for_each_element(false, [&](std::int64_t in_dense, std::int64_t in_x) {
      added[in_x] += replaced[in_x] = static_cast<double>(in_dense) + 0.5;
      for_added[in_dense] = static_cast<double>(in_x);
    });
    windows.for_each_element(false, [&](std::int64_t in_dense, std::int64_t in_x) {
      if (replaced[in_x] == static_cast<double>(in_dense) + 0.5)
        for_replaced[in_dense] = static_cast<double>(in_x);
    });
    for (const char* combine : {"add", "replace"}) {
      const bool adds = combine[0] == 'a';
      const auto [y, tape] = tl::with_tape(
          [&] { return tl::scatter(x, windows.indices, updates, windows.scattering(combine)); });
      CHECK_VALUES(y, adds ? added : replaced);
      CHECK_VALUES(tape.gradient(y, {updates}, x)[0], adds ? for_added : for_replaced);
    }
  });
}

tl::ScatterConfig by_element(const char* combine) { return {{}, {0}, {0}, 1, combine}; }

TEST_CASE("scatter's mul, min and max, at zeros, ties and NaN") {
  const Tensor x = doubles({1, 2, 0, nan, 7});
  const Tensor indices = integers({0, 0, 1, 2, 3, 9});
  const Tensor updates = doubles({1, 1, 3, 0, 5, 0});
  const auto check = [&](const char* combine, const Numbers& want, const Numbers& for_x,
                         const Numbers& for_updates) {
    const auto [y, tape] =
        tl::with_tape([&] { return tl::scatter(x, indices, updates, by_element(combine)); });
    const Tensors gradients = tape.gradient(y, {x, updates});
    CHECK_VALUES(y, want);
    CHECK_VALUES(gradients[0], for_x);
    CHECK_VALUES(gradients[1], for_updates);
  };
  check("mul", {1, 6, 0, nan, 7}, {1, 3, 0, 5, 1}, {1, 1, 2, 0, nan, 0});
  check("max", {1, 3, 0, nan, 7}, {1.0 / 3, 0, 0.5, 1, 1}, {1.0 / 3, 1.0 / 3, 1, 0.5, 0, 0});
  check("min", {1, 2, 0, nan, 7}, {1.0 / 3, 1, 0.5, 1, 1}, {1.0 / 3, 1.0 / 3, 0, 0.5, 0, 0});
  CHECK(same_bits(tl::scatter(floats({0}), integers({0}), floats({-0.0F}), by_element("min")),
                  floats({-0.0F})));
  const Tensor bytes = standard().tensor<std::int8_t>({-100, 100});
  CHECK_VALUES(tl::scatter(bytes, integers({1, 1}), bytes, by_element("min")), {-100, -100});
  CHECK_VALUES(tl::scatter(bytes, integers({0, 1}), bytes, by_element("add")), {56, -56});
}

TEST_CASE("many updates of one element are rounded once") {
  const Tensor zeros = standard().zeros({100000}, DType::int32);
  CHECK_VALUES(tl::scatter(floats({0}), zeros, standard().full({100000}, 0.1), by_element("add")),
               {10000});
  const Tensor half = tl::cast(floats({0}), DType::float16);
  CHECK_VALUES(slope([&](const Tensor& x) { return tl::take(x, zeros) / 32; }, half), {3124});
}

TEST_CASE("float32 sums land in the right blocks of a long row") {
  const Tensor x = tl::cast(counting({2, 3000}), DType::float32);
  const tl::ScatterConfig along_rows{{1}, {0}, {0, 1}};
  const Tensor y = tl::scatter(x, standard().tensor<int>({1, 250, 1, 500, 0, 2990}, {3, 2}),
                               standard().ones({3, 300}), along_rows);
  Numbers want = values(x);
  for (const auto& [begin, end] : {std::pair{3250, 3550}, {3500, 3800}, {2990, 3000}}) {
    for (int i = begin; i < end; ++i) ++want[i];
  }
  CHECK_VALUES(y, want);
}

TEST_CASE("whole rows and single numbers are added as a plain loop in float64 would") {
  std::mt19937 random(4);
  for (const std::int64_t width : {1, 16, 300}) {
    const Tensor x = random_tensor(random, {150, width}, DType::float32, -1, 1);
    const Tensor updates = random_tensor(random, {200, width}, DType::float32, -1, 1);
    const Tensor indices = random_tensor(random, {200, 1}, DType::int64, -5, 155);
    Numbers want = values(x);
    const Numbers rows = values(indices);
    for (std::int64_t at = 0; const double update : values(updates)) {
      const auto row = static_cast<std::int64_t>(rows[at / width]);
      if (row >= 0 && row < 150) want[row * width + at % width] += update;
      ++at;
    }
    const tl::ScatterConfig by_row{.update_window_dims = {1},
                                   .inserted_window_dims = {0},
                                   .scatter_dims_to_operand_dims = {0}};
    CHECK(same_bits(tl::scatter(x, indices, updates, by_row),
                    tl::cast(doubles(want, x.shape()), DType::float32)));
  }
}

TEST_CASE("wild indices are clamped, dropped or refused") {
  using Limits = std::numeric_limits<std::int64_t>;
  const Tensor x = counting({4});
  const Tensor wild = integers({Limits::min(), Limits::max()});
  const Tensor huge = standard().tensor<std::uint64_t>({~std::uint64_t{0}});
  CHECK_VALUES(tl::gather(x, wild, {{1}, {}, {0}, 1, {2}}), {0, 1, 2, 3});
  CHECK_VALUES(tl::scatter(x, wild, counting({2, 2}), {{1}, {}, {0}, 1}), {0, 1, 2, 3});
  CHECK_VALUES(tl::dynamic_slice(x, huge, {2}), {2, 3});
  CHECK_VALUES(tl::dynamic_update_slice(x, doubles({8, 9}), integers({-5})), {8, 9, 2, 3});
  CHECK_VALUES(tl::take(x, integers({-4, 3})), {0, 3});
  CHECK_REFUSED(value, "[take] index -5 is out of range for axis 0 of x, which is (4,)",
                tl::take(x, -5));
  CHECK_REFUSED(value, "out of range", tl::take(x, huge));
  CHECK_REFUSED(value, "index 0", tl::take(counting({0}), 0));
}

TEST_CASE("take puts the indices' axes in place of one") {
  const Tensor taken =
      tl::take(counting({2, 3, 2}), standard().tensor<std::uint8_t>({2, 0}, {2, 1}), -2);
  CHECK(taken.shape() == Shape{2, 2, 1, 2});
  CHECK_VALUES(taken, {4, 5, 0, 1, 10, 11, 6, 7});
  CHECK_VALUES(tl::take(counting({3}), {2, 0}), {2, 0});
  CHECK(tl::take(counting({2, 3}), {1}, 1).shape() == Shape{2, 1});
  CHECK(tl::take(counting({2, 3}), 1, 1).shape() == Shape{2});
  CHECK_VALUES(tl::gather(counting({3}), 2, {{}, {0}, {0}, -1, {1}}), {2});
  // Only what is taken is read.
  CHECK_VALUES(tl::take(tl::broadcast_in_dim(doubles({1, 2}), {1LL << 50, 2}, {1}), -1), {1, 2});
}

TEST_CASE("dimension numbers that do not fit are refused") {
  const Tensor x = counting({4, 3});
  const Tensor rows = integers({0, 1});
  CHECK_REFUSED(shape, "an index vector has 2 numbers",
                tl::gather(x, rows, {{1}, {0}, {0}, 0, {1, 3}}));
  CHECK_REFUSED(axis, "index_vector_dim 2", tl::gather(x, rows, {{1}, {0}, {0}, 2, {1, 3}}));
  CHECK_REFUSED(axis, "start_index_map: axis 2", tl::gather(x, rows, {{1}, {0}, {2}, 1, {1, 3}}));
  CHECK_REFUSED(rank, "one entry for each axis", tl::gather(x, rows, {{}, {0}, {0}, 1, {1, 3}}));
  CHECK_REFUSED(axis, "ascending", tl::gather(x, rows, {{2, 1}, {}, {0}, 1, {1, 3}}));
  CHECK_REFUSED(shape, "does not fit", tl::gather(x, rows, {{1}, {0}, {0}, 1, {1, 4}}));
  CHECK_REFUSED(shape, "must be 1", tl::gather(x, rows, {{1}, {0}, {0}, 1, {2, 3}}));
  CHECK_REFUSED(shape, "must be (2,)", tl::scatter(x, rows, counting({3, 3}), {{1}, {0}, {0}, 1}));
  CHECK_REFUSED(shape, "longer than axis 1",
                tl::scatter(x, rows, counting({2, 4}), {{1}, {0}, {0}, 1}));
  CHECK_REFUSED(argument, "got 'mean'",
                tl::scatter(x, rows, counting({2, 3}), {{1}, {0}, {0}, 1, "mean"}));
  const Tensor z = standard().zeros({2}, DType::complex64);
  CHECK_REFUSED(dtype, "no order", tl::scatter(z, rows, z, by_element("max")));
  CHECK_REFUSED(shape, "starts must be a vector", tl::dynamic_slice(x, integers({0}), {1, 1}));
  CHECK_REFUSED(shape, "update is (5, 1)", tl::dynamic_update_slice(x, counting({5, 1}), rows));
  CHECK_REFUSED(dtype, "indices must be", tl::take(x, doubles({0})));
}

}  // namespace
}  // namespace test
