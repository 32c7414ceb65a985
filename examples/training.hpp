#pragma once

// Minibatch training with Adam, for any model that maps images to ten scores.

#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <functional>

#include "datasets.hpp"

using Model = std::function<tl::Tensor(const tl::Tensors& weights, const tl::Tensor& images)>;

class Adam {
 public:
  explicit Adam(const tl::Tensors& weights) {
    for (const tl::Tensor& weight : weights)
      moments_.push_back({tl::zeros_like(weight), tl::zeros_like(weight)});
  }

  void update(tl::Tensors& weights, const tl::Tensors& gradients, double rate) {
    ++steps_;
    rate *= std::sqrt(1 - std::pow(0.999, steps_)) / (1 - std::pow(0.9, steps_));
    const auto step = tl::fuse([&](std::size_t i) {
      auto& [mean, square] = moments_[i];
      const tl::Tensor& g = gradients[i];
      mean = tl::fma(mean, 0.9, 0.1 * g);
      square = tl::fma(square, 0.999, 0.001 * g * g);
      weights[i] = tl::fma(mean / (tl::sqrt(square) + 1e-8), -rate, weights[i]);
    });
    for (std::size_t i = 0; i < weights.size(); ++i) step(i);
  }

 private:
  std::vector<std::pair<tl::Tensor, tl::Tensor>> moments_;
  int steps_ = 0;
};

inline tl::Tensor cross_entropy(const tl::Tensor& scores, const tl::Tensor& labels,
                                const tl::Tensor& class_numbers) {
  const tl::Tensor is_label = tl::equal(tl::unsqueeze(labels, 1), class_numbers);
  return -tl::mean(tl::sum(tl::where(is_label, tl::log_softmax(scores), 0), 1));
}

inline double accuracy(const tl::Tensor& scores, const tl::Tensor& labels) {
  const tl::Tensor guesses = tl::cast(tl::argmax(scores, 1), labels.dtype());
  return tl::mean(tl::cast(tl::equal(guesses, labels), tl::DType::float32)).item<float>();
}

/// On standard error, if that is a terminal. The bar goes once the work is done.
inline void show_progress(std::int64_t done, std::int64_t total) {
  constexpr std::int64_t width = 40;
  if (isatty(STDERR_FILENO) == 0) return;
  fmt::print(stderr, "\r[{:<{}}] {}/{}{}", std::string(done * width / total, '='), width, done,
             total, done == total ? "\r\x1b[K" : "");
}

struct Schedule {
  int epochs;
  std::int64_t batch_size;
  double rate;  ///< at the start; it falls evenly to 0
};

/// On the data's device. Prints a line for each epoch.
inline void train(const tl::Registry& registry, const Model& model, tl::Tensors weights,
                  const Dataset& data, const Schedule& schedule, tl::Random& random) {
  const std::int64_t count = data.train.size();
  const tl::Device device = data.train.images.device();
  const tl::Tensor class_numbers =
      tl::cast(registry.arange(classes), data.train.labels.dtype()).to(device);
  for (tl::Tensor& weight : weights) weight = weight.to(device);
  Adam adam(weights);
  for (int epoch = 0; epoch < schedule.epochs; ++epoch) {
    const tl::Tensor order = random.permutation(count).to(device);
    double total_loss = 0;
    for (std::int64_t start = 0; start < count; start += schedule.batch_size) {
      const std::int64_t end = std::min(start + schedule.batch_size, count);
      const Examples batch =
          data.train.pick(tl::slice(order, {.starts = {start}, .limits = {end}}));
      const tl::Tensor pixels = batch.pixels();
      const auto [loss, gradients] = tl::value_and_grad(tl::fuse([&](const tl::Tensors& current) {
        return cross_entropy(model(current, pixels), batch.labels, class_numbers);
      }))(weights);
      const double elapsed = (epoch + static_cast<double>(start) / count) / schedule.epochs;
      adam.update(weights, gradients, schedule.rate * (1 - elapsed));
      total_loss += loss.item<float>() * static_cast<double>(end - start);
      if (!std::isfinite(total_loss)) {
        tl::fail(tl::ErrorKind::value,
                 "the loss is not finite; check the images and the activation");
      }
      show_progress(end, count);
    }
    fmt::print("epoch {}/{}: loss {:.4f}, test accuracy {:.2f}%\n", epoch + 1, schedule.epochs,
               total_loss / count,
               100 * accuracy(model(weights, data.test.pixels()), data.test.labels));
    std::fflush(stdout);
  }
}

/// Scaled so that a layer's outputs vary about as much as its inputs.
inline tl::Tensor random_weights(tl::Random& random, std::int64_t inputs, std::int64_t outputs) {
  return random.normal({inputs, outputs}, 0, 1 / std::sqrt(inputs));
}
