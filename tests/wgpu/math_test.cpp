// The functions that stand in for WGSL's own, against the C library.

#include <bit>
#include <cmath>

#include "accuracy/measure.hpp"
#include "comparison.hpp"

namespace test {
namespace {

void check_bounds(const std::string& op, const accuracy::Errors& errors, double bound) {
  if (is_sweep()) fmt::print("{}: {:.1f} {:.1f}\n", op, errors.value.error, errors.slope.error);
  CHECK_MESSAGE(errors.value.error <= bound, op, " at ", errors.value.at);
  CHECK_MESSAGE(errors.slope.error <= accuracy::slope_bound, op, " at ", errors.slope.at);
}

TEST_CASE("errors are within the CPU's bounds") {
  const std::size_t count = is_sweep() ? 1 << 24 : 50000;
  const accuracy::Meter meter(make_registry(), device_name());
  std::mt19937_64 random(4);
  for (const accuracy::Reference& reference : accuracy::references()) {
    std::vector<accuracy::Errors> errors(1);
    meter.measure(reference, accuracy::sample<float>(count, random), errors);
    check_bounds(reference.op, errors[0], reference.bound);
  }
  std::vector<accuracy::Errors> errors(1);
  meter.measure_pow<float>(count, random, errors);
  check_bounds("pow", errors[0], accuracy::pow_bound);
}

TEST_CASE("ordinary inputs that WGSL's functions get wrong") {
  const auto there = [](const std::vector<float>& values) { return floats(values).to(device()); };
  CHECK_VALUES(tl::tanh(there({100, -100})), {1, -1});
  CHECK_VALUES(tl::pow(there({-2, 0, 3}), there({3, 0, 2})), {-8, 1, 9});
  CHECK_VALUES(tl::softplus(there({-17})), {4.1399376e-8}, 1e-6);
  CHECK_VALUES(tl::sin(there({1e-5, 0x1p100})), {1e-5, std::sin(0x1p100)}, 1e-6);
  CHECK_VALUES(there({1e10, -7}) % there({3, 2}), {1, -1});
  CHECK_VALUES(there({3e38}) / there({2e38}), {1.5}, 1e-6);
}

TEST_CASE("fma and rem round as C's do") {
  std::mt19937_64 random(5);
  const std::vector<float> a = accuracy::sample<float>(30000, random);
  std::vector<float> b = accuracy::sample<float>(30000, random);
  std::ranges::shuffle(b, random);
  std::vector<float> c = b;
  std::ranges::shuffle(c, random);
  std::vector<float> sums;
  std::vector<float> remainders;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (i % 3 == 0) c[i] = -a[i] * b[i];
    // Half of the product's last place, so that its own error breaks a tie.
    if (i % 3 == 1) c[i] = (std::nextafter(a[i] * b[i], 0.0F) - a[i] * b[i]) / 2;
    sums.push_back(std::fma(a[i], b[i], c[i]));
    if (std::fpclassify(sums.back()) == FP_SUBNORMAL) c[i] = sums.back() = nan;  // may round twice
    remainders.push_back(std::fmod(a[i], b[i]));
  }
  const Tensors in{floats(a).to(device()), floats(b).to(device()), floats(c).to(device())};
  CHECK_EQ(disagreement(tl::fma(in[0], in[1], in[2]), floats(sums)), "");
  CHECK_EQ(disagreement(in[0] % in[1], floats(remainders)), "");
}

TEST_CASE("integers round to float32 as C's conversion does") {
  std::mt19937_64 random(6);
  std::vector<std::int64_t> wholes(20000);
  for (std::int64_t& whole : wholes) whole = std::bit_cast<std::int64_t>(random()) >> random() % 64;
  const std::vector<float> reals(wholes.begin(), wholes.end());
  const Tensor converted = tl::cast(standard().tensor(wholes).to(device()), DType::float32);
  CHECK(converted.to_vector<float>() == reals);
  for (const DType dtype : {DType::int32, DType::uint32, DType::int64}) {
    CHECK(same_bits(tl::cast(converted / 3, dtype), tl::cast(floats(reals) / 3, dtype)));
  }
}

}  // namespace
}  // namespace test
