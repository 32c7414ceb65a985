// A recurrent network that reads a square image one row at a time.

#include "training.hpp"

int main(int argc, char** argv) try {
  if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
    std::fputs("usage: tl-recurrent [DATA], where DATA is as for tl-classifier\n", stderr);
    return 2;
  }
  const auto registry = tl::Registry::with_standard_ops();
  const Dataset data = load_dataset(registry, argc > 1 ? argv[1] : "examples/digits.npz");
  const auto side = std::lround(std::sqrt(data.train.images.shape(1)));
  if (side * side != data.train.images.shape(1))
    throw std::runtime_error("the images are not square");
  constexpr std::int64_t hidden = 48;

  const auto model = [&](const tl::Tensors& w, const tl::Tensor& images) {
    const auto step = [&](const tl::Tensor& state, const tl::Tensor& row) {
      const tl::Tensor next = tl::tanh(tl::matmul(row, w[0]) + tl::matmul(state, w[1]) + w[2]);
      return std::pair{next, next};
    };
    const tl::Tensor rows = tl::transpose(tl::reshape(images, {-1, side, side}), {1, 0, 2});
    const auto [last, states] = tl::scan(step, registry.zeros({images.shape(0), hidden}), rows);
    return tl::matmul(tl::concatenate({last, tl::mean(states, 0)}, 1), w[3]);
  };
  tl::Random random(registry, 1);
  const tl::Tensors weights{random_weights(random, side, hidden),
                            random_weights(random, hidden, hidden), registry.zeros({hidden}),
                            random_weights(random, 2 * hidden, classes)};
  train(registry, model, weights, data, {.epochs = 8, .batch_size = 64, .rate = 0.02}, random);
} catch (const std::exception& error) {
  std::fprintf(stderr, "tl-recurrent: %s\n", error.what());
  return 1;
}
