// A seeded sample of what tl-accuracy sweeps.

#include "measure.hpp"
#include "support.hpp"

namespace accuracy {
namespace {

constexpr std::size_t sample_size = 20000;

void check_bounds(const std::vector<Errors>& errors, double bound) {
  for (const Errors& set : errors) {
    CHECK_MESSAGE(set.value.error <= bound, "at ", set.value.at);
    CHECK_MESSAGE(set.slope.error <= slope_bound, "at ", set.slope.at);
  }
}

TEST_CASE_TEMPLATE("errors are within their bounds on every instruction set", T, float, double) {
  const Meter meter;
  std::mt19937_64 random(4);
  for (const Reference& reference : references()) {
    CAPTURE(reference.op);
    std::vector<Errors> errors(meter.registries().size());
    meter.measure(reference, sample<T>(sample_size, random), errors);
    check_bounds(errors, reference.bound);
  }
  std::vector<Errors> errors(meter.registries().size());
  meter.measure_pow<T>(sample_size, random, errors);
  check_bounds(errors, pow_bound);
}

TEST_CASE("the meter sees a wrong result") {
  const auto named = [](const char* op) {
    return *std::find_if(references().begin(), references().end(),
                         [&](auto& r) { return r.op == op; });
  };
  Reference mismatched = named("gelu_erf");
  mismatched.op = "gelu";
  const Meter meter;
  std::vector<Errors> errors(meter.registries().size());
  meter.measure<float>(mismatched, {1}, errors);
  // 0.8413447 against 0.8411920, in units of 2^-24.
  CHECK(errors[0].value.error == doctest::Approx(2563).epsilon(0.01));
}

}  // namespace
}  // namespace accuracy
