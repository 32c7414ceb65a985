// tl-model-example MODEL.onnx, for a model with a float32 input x of three elements, a weight w and
// an output y.

#include <cstdio>
#include <tl/onnx.hpp>
#include <tl/tl.hpp>

int main(int argc, char** argv) try {
  const char* path = argc > 1 ? argv[1] : "model.onnx";
  const auto registry = tl::Registry::with_standard_ops();
  const tl::Graph model = tl::load_onnx(registry, path);

  const auto x = registry.tensor<float>({-1, 0, 2});
  const auto [results, tape] = tl::with_tape([&] { return model.run({{"x", x}}); });
  const auto gradients = tape.gradient(results["y"], {x, model.weights().at("w")});
  fmt::print("y = {}\ngrad_x = {}\ngrad_w = {}\n", results["y"], gradients[0], gradients[1]);

  const auto loss = [](const tl::Tensor& input) {
    return tl::mean(tl::tanh(tl::swish(input * 1.5 + 0.25) * input + tl::softplus(input)));
  };
  const auto [value, gradient] = tl::fuse(tl::value_and_grad(loss))(x);
  fmt::print("loss = {}\ngradient = {}\n", value, gradient);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
