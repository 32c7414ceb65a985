// A two-layer image classifier, with any registered activation.

#include <CLI/CLI.hpp>

#include "training.hpp"

int main(int argc, char** argv) try {
  std::string data_path = "/usr/share/datasets/fashion-mnist";
  std::string activation = "relu";
  std::string device_name = "cpu";
  std::vector<std::string> plugin_folders;
  std::int64_t hidden = 256;
  std::uint64_t seed = 1;
  int threads = 0;
  Schedule schedule{.epochs = 5, .batch_size = 128, .rate = 0.002};

  CLI::App app("Trains a two-layer classifier");
  app.option_defaults()->always_capture_default();
  app.add_option(
      "data", data_path,
      "Fashion-MNIST's folder (Debian's dataset-fashion-mnist), or an .npz of images and labels");
  app.add_option("--activation", activation, "Any op of one input");
  app.add_option("--plugins", plugin_folders, "A folder of more ops")->allow_extra_args(false);
  app.add_option("--device", device_name, "Where to train: cpu, cuda, cuda:1, wgpu...");
  app.add_option("--epochs", schedule.epochs, "Passes over the data")
      ->check(CLI::Range(1, 1000000));
  app.add_option("--hidden", hidden, "The hidden layer's width")->check(CLI::Range(1, 1000000));
  app.add_option("--seed", seed, "For the first weights and the order of the images");
  app.add_option("--threads", threads, "0 for one on each core");
  CLI11_PARSE(app, argc, argv);

  tl::Registry registry({.threads = threads});
  for (const std::string& folder : plugin_folders) registry.load_plugins(folder);
  // Last, as in tl-host, so that yours can replace them.
  registry.load_plugins(TL_STANDARD_PLUGINS, tl::NameClash::keep_first);
  registry.get(activation);  // a wrong name fails before the data is read
  const tl::Device device = registry.device(device_name);
  const Dataset data = load_dataset(registry, data_path).to(device);

  const auto model = [&](const tl::Tensors& w, const tl::Tensor& images) {
    const tl::Tensor features = registry.call(activation, {tl::matmul(images, w[0]) + w[1]});
    return tl::matmul(features, w[2]) + w[3];
  };
  tl::Random random(registry, seed);
  const tl::Tensors weights{random_weights(random, data.train.images.shape(1), hidden),
                            registry.zeros({hidden}), random_weights(random, hidden, classes),
                            registry.zeros({classes})};
  train(registry, model, weights, data, schedule, random);
} catch (const std::exception& error) {
  std::fprintf(stderr, "tl-classifier: %s\n", error.what());
  return 1;
}
