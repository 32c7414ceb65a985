#include "random_program.hpp"

#include <algorithm>
#include <cmath>

namespace test {
namespace {

constexpr std::size_t result_count = 3;

/// Each keeps values in a moderate range, so that gradients can be compared.
Tensor random_op(std::mt19937& random, const Tensor& a, const Tensor& b, DType widest) {
  switch (random() % 14) {
    case 0:
      return a + b;
    case 1:
      return a - 0.5 * b;
    case 2:
      return tl::tanh(a) * b;
    case 3:
      return a / (2 + tl::sin(b));
    case 4:
      return tl::where(a > b, a, -b);
    case 5:
      return tl::fma(tl::sigmoid(a), b, 0.25);
    case 6:
      return tl::clip(a, -1.5, tl::softplus(b));
    case 7:
      return tl::elu(a, 0.1 * static_cast<double>(random() % 9));
    case 8:
      return tl::cast(tl::cos(tl::cast(a, widest)), a.dtype());
    case 9:
      return tl::mean(a, tl::all_axes, true);
    case 10:
      return tl::tanh(0.1 * tl::sum(a, static_cast<std::int64_t>(random() % 3), true));
    case 11:
      return tl::mean(a, {0, 2}, true);
    case 12:
      return tl::reverse(a, -1);
    default:
      return tl::maximum(tl::mish(a), tl::detach(b));
  }
}

double largest(const Numbers& numbers) {
  double most = 0;
  for (const double number : numbers) most = std::max(most, std::abs(number));
  return most;
}

}  // namespace

RandomProgram::RandomProgram(unsigned program_seed, DType dtype, int program_length,
                             std::int64_t rows, std::int64_t columns)
    : seed(program_seed), length(program_length) {
  std::mt19937 random(seed);
  const auto draw = [&](tl::Dims shape) { return random_tensor(random, shape, dtype, -2, 2); };
  inputs = {draw({2, rows, columns}), draw({1, 1, columns}), draw({2, rows, 1}), draw({1, 1, 1}),
            random_view(random, {2, rows, columns}, draw)};
}

Tensors RandomProgram::operator()(const Tensors& given) const {
  std::mt19937 random(seed);
  Tensors held = given;
  for (int step = 0; step < length; ++step) {
    const std::size_t other = random() % held.size();
    const std::size_t first = random() % 3 != 0 ? held.size() - 1 : random() % held.size();
    held.push_back(random_op(random, held[first], held[other], widest));
    if (held.size() > 8) held.erase(held.end() - 2 - random() % 4);
  }
  return {held.end() - result_count, held.end()};
}

Tensors RandomProgram::differentiate(const Tensors& given, bool is_fused) const {
  const auto with_loss = [&] {
    Tensors results = (*this)(given);
    results.push_back(tl::mean(tl::sin(results[0]) + results[1] * results[2]));
    return results;
  };
  auto [results, tape] =
      tl::with_tape([&] { return is_fused ? tl::fuse(with_loss)() : with_loss(); });
  Tensors sources = given;
  sources.push_back(results[0]);
  for (const Tensor& gradient : tape.gradient(results.back(), sources)) results.push_back(gradient);
  return results;
}

std::string change_from_fusing(const RandomProgram& program, const Tensors& inputs) {
  const Tensors want = program.differentiate(inputs, false);
  const Tensors got = program.differentiate(inputs, true);
  const DType dtype = inputs[0].dtype();
  const double epsilon = dtype == DType::float64   ? 0x1p-52
                         : dtype == DType::float32 ? 0x1p-23
                                                   : 0x1p-10;
  for (std::size_t i = 0; i < want.size(); ++i) {
    if (same_bits(got[i], want[i])) continue;
    if (i <= result_count) return "value " + std::to_string(i) + " differs";
    const double error = largest(values(got[i] - want[i]));
    if (error <= 4 * epsilon * largest(values(want[i]))) continue;
    return "gradient " + std::to_string(i - result_count - 1) + " differs by " +
           std::to_string(error);
  }
  return "";
}

}  // namespace test
