// Long tapes, long runs and huge tensors. Times are printed, and never checked.

#include <malloc.h>
#include <pthread.h>

#include <chrono>

#include "support.hpp"

namespace test {
namespace {

double heap_in_use() {
  const auto heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

void on_small_stack(std::function<void()> body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 10);
  const auto start = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, start, &body) == 0);
  pthread_join(thread, nullptr);
}

/// Records, differentiates and destroys a tape. Returns its bytes for each step.
double run_tape(const char* what, const Tensor& x, std::int64_t steps,
                const std::function<Tensor()>& function, const Numbers& want) {
  double bytes = 0;
  const double before = heap_in_use();
  const auto start = std::chrono::steady_clock::now();
  on_small_stack([&] {
    const auto [y, tape] = tl::with_tape(function);
    bytes = (heap_in_use() - before) / static_cast<double>(steps);
    CHECK(std::cmp_greater_equal(tape.operations_count(), steps));
    CHECK_VALUES(tape.gradient(y, {x})[0], want);
  });
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  MESSAGE(fmt::format("{} of {}: {:.2f} us and {:.0f} bytes a step", what, steps,
                      time.count() / static_cast<double>(steps), bytes));
  CHECK(heap_in_use() - static_cast<double>(standard().cached_bytes()) < before + (1 << 20));
  return bytes;
}

TEST_CASE("a tape of a million ops needs a small stack, and memory in proportion") {
  const Tensor x = doubles({1});
  const auto bytes_per_op = [&](std::int64_t count) {
    const auto chain = [&] {
      Tensor y = x;
      for (std::int64_t i = 0; i < count; ++i) y = y * (i % 2 == 0 ? 2 : -0.5);
      return y * 3;
    };
    return run_tape("a chain", x, count, chain, {3});
  };
  const double at_a_tenth = bytes_per_op(100000);
  CHECK(bytes_per_op(1000000) < 1.1 * at_a_tenth);
}

TEST_CASE("so does a long scan") {
  const auto bytes_per_step = [](std::int64_t count) {
    const Tensor xs = standard().ones({count}, DType::float64);
    const auto running_sum = [&] {
      const auto step = [](const Tensor& total, const Tensor& x) {
        return std::pair{total + x, total};
      };
      return tl::sum(tl::scan(step, doubles({0}, {}), xs).second);
    };
    return run_tape("a scan", xs, count, running_sum, values(standard().arange(count - 1, -1, -1)));
  };
  const double at_a_tenth = bytes_per_step(20000);
  CHECK(bytes_per_step(200000) < 1.1 * at_a_tenth);
}

TEST_CASE("a training loop's memory is flat over 1,000 steps") {
  tl::Random random(standard(), 0);
  const Tensor images = random.normal({512, 64});
  Tensors weights{random.normal({64, 256}, 0, 0.1), random.normal({256, 10}, 0, 0.1)};
  const auto loss = tl::value_and_grad([&](const Tensors& w) {
    const Tensor batch = tl::take(images, random.integers({192}, 0, 512));
    const Tensor scores = tl::matmul(tl::gelu(tl::matmul(batch, w[0])), w[1]);
    return -tl::mean(tl::take(tl::log_softmax(scores), 3, 1));
  });
  Numbers losses(1050);
  Numbers heap(losses.size());
  on_small_stack([&] {
    for (std::size_t step = 0; step < losses.size(); ++step) {
      const auto [value, gradients] = loss(weights);
      for (std::size_t i = 0; i < weights.size(); ++i) weights[i] -= 0.01 * gradients[i];
      losses[step] = value.item<float>();
      heap[step] = heap_in_use();
    }
  });
  CHECK(losses.back() < losses[0] / 10);
  // The smallest leak, one block of 32 bytes in each step, would be 32,000.
  MESSAGE(fmt::format("the heap grew by {} bytes", heap.back() - heap[49]));
  CHECK(heap.back() - heap[49] < 16000);
}

// It needs 5 GB: tl-scale-tests --no-skip
TEST_CASE("more than 2^31 elements" * doctest::skip()) {
  constexpr std::int64_t side = 46400;
  constexpr std::int64_t last = side - 1;
  static_assert(last * side > std::int64_t{1} << 31);
  const auto at = [](const Tensor& x, std::int64_t row, std::int64_t column) {
    return int{x.span<std::uint8_t>()[row * side + column]};
  };
  const auto want = [](std::int64_t row, std::int64_t column) { return row % 101 + column % 103; };
  const auto ramp = [](int period) {
    return tl::cast(standard().arange(side) % period, DType::uint8);
  };
  const Tensor x = tl::unsqueeze(ramp(101), 1) + ramp(103);
  const auto check_corners = [&](const Tensor& result, auto expected) {
    for (const std::int64_t row : {std::int64_t{0}, last - 1, last}) {
      for (const std::int64_t column : {std::int64_t{0}, last - 1, last})
        CHECK(at(result, row, column) == expected(row, column));
    }
  };
  check_corners(x * 3, [&](auto row, auto column) { return want(row, column) * 3 % 256; });
  check_corners(tl::tril(x),
                [&](auto row, auto column) { return column <= row ? want(row, column) : 0; });
  check_corners(tl::transpose(x).contiguous(), [&](auto i, auto j) { return want(j, i); });

  std::int64_t ramp_sums = 0;
  for (std::int64_t i = 0; i < side; ++i) ramp_sums += want(i, i);
  CHECK(int{tl::sum(x).item<std::uint8_t>()} == side * ramp_sums % 256);
  CHECK(values(tl::max(x, 1)).back() == want(last, 102));

  const Tensor backwards = standard().arange(last, -1, -1);
  check_corners(tl::gather(x, backwards,
                           {.offset_dims = {1},
                            .collapsed_slice_dims = {0},
                            .start_index_map = {0},
                            .index_vector_dim = 1,
                            .slice_sizes = {1, side}}),
                [&](auto row, auto column) { return want(last - row, column); });
  const Tensor flat = tl::reshape(x, {-1});
  CHECK_VALUES(tl::take(flat, integers({side * side - 2})),
               {static_cast<double>(want(last, last - 1))});
  const Tensor marked =
      tl::scatter(flat, integers({side * side - 5}), standard().full({1}, 255, DType::uint8),
                  {.inserted_window_dims = {0},
                   .scatter_dims_to_operand_dims = {0},
                   .index_vector_dim = 1,
                   .combine = "max"});
  CHECK(tl::argmax(marked).item<std::int64_t>() == side * side - 5);
}

}  // namespace
}  // namespace test
