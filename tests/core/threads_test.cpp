#include <atomic>
#include <thread>

#include "support.hpp"

namespace test {
namespace {

/// A few training steps through every plugin, large enough to use the pool.
Tensors train(const tl::Registry& registry, const Tensors& shared, std::uint64_t seed) {
  tl::Random random(registry, seed);
  const auto loss = [&](const Tensors& w) {
    const auto step = [&](const Tensor& state, const Tensor& rows) {
      const Tensor next = tl::mish(tl::matmul(tl::take(w[0], rows) + state, w[1]));
      return std::pair{next, tl::max(next, 1)};
    };
    const auto [last, peaks] =
        tl::scan(step, registry.zeros({288, 128}), random.integers({2, 288}, 0, 500));
    const Tensor wide = tl::cast(tl::log_softmax(last), DType::float64);
    return tl::mean(tl::tril(tl::matmul(tl::transpose(wide), wide))) +
           tl::cast(tl::mean(peaks), DType::float64);
  };
  Tensors weights = shared;
  for (int round = 0; round < 2; ++round) {
    const Tensors gradients = tl::value_and_grad(loss)(weights).second;
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] -= 1e-4 * gradients[i];
  }
  return weights;
}

TEST_CASE("eight threads, each with its own tape, share a registry and its tensors") {
  constexpr int count = 8;
  // A new registry, so that the threads also race to load its plugins and start its pool.
  const auto registry = tl::Registry::with_standard_ops({.threads = 3});
  tl::Random random(registry, 99);
  const Tensors shared{random.normal({500, 128}), random.normal({128, 128}, 0, 0.1)};

  std::vector<Tensors> results(count);
  {
    std::atomic<int> ready = 0;
    std::vector<std::jthread> threads(count);
    for (int i = 0; i < count; ++i) {
      threads[i] = std::jthread([&, i] {
        for (++ready; ready < count;) std::this_thread::yield();
        results[i] = train(registry, shared, i % 2);
      });
    }
  }
  const std::array alone{train(registry, shared, 0), train(registry, shared, 1)};
  CHECK(!same_bits(alone[0][1], alone[1][1]));
  for (int i = 0; i < count; ++i) {
    CHECK(same_bits(results[i][0], alone[i % 2][0]));
    CHECK(same_bits(results[i][1], alone[i % 2][1]));
  }
}

}  // namespace
}  // namespace test
