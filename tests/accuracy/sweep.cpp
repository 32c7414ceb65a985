// tl-accuracy [--quick] [OP]...
//
// Prints the table of docs/accuracy.md: every float32 input of each one-input op, and a dense
// sample for float64 and pow. Exits with 1 if an error is over its bound. --quick does a 64th of
// the work.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <functional>
#include <mutex>
#include <set>

#include "measure.hpp"
#include "tl/parallel.hpp"

namespace accuracy {
namespace {

constexpr std::int64_t batch = 1 << 14;
constexpr std::int64_t all_floats = (std::int64_t{1} << 32) / batch;
constexpr std::int64_t dense_sample = (std::int64_t{1} << 24) / batch;

class Sweep {
 public:
  explicit Sweep(bool quick) : step_(quick ? 64 : 1) {}

  bool passed() const { return passed_; }

  void one_input(const Reference& reference) {
    const auto every_float = [&](std::int64_t index, std::vector<Errors>& errors) {
      std::vector<float> inputs(batch);
      for (std::int64_t i = 0; i < batch; ++i) {
        inputs[i] = std::bit_cast<float>(static_cast<std::uint32_t>(index * batch + i));
      }
      meter_.measure(reference, inputs, errors);
    };
    const auto some_doubles = [&](std::int64_t index, std::vector<Errors>& errors) {
      std::mt19937_64 random(index);
      meter_.measure(reference, sample<double>(batch, random), errors);
    };
    row(reference.op, reference.bound, run(all_floats, every_float),
        run(dense_sample, some_doubles));
  }

  void pow() {
    row("pow", pow_bound, run(8 * dense_sample, pows<float>()), run(dense_sample, pows<double>()));
  }

 private:
  using Batch = std::function<void(std::int64_t, std::vector<Errors>&)>;

  template <class T>
  Batch pows() const {
    return [this](std::int64_t index, std::vector<Errors>& errors) {
      std::mt19937_64 random(index);
      meter_.measure_pow<T>(batch, random, errors);
    };
  }

  std::vector<Errors> run(std::int64_t batches, const Batch& measure) const {
    std::vector<Errors> total(meter_.registries().size());
    std::mutex mutex;
    tl::parallel_for(threads_.host(), batches / step_, 1,
                     [&](std::int64_t begin, std::int64_t end) {
                       std::vector<Errors> errors(total.size());
                       for (std::int64_t i = begin; i < end; ++i) measure(i * step_, errors);
                       const std::lock_guard lock(mutex);
                       for (std::size_t set = 0; set < total.size(); ++set) {
                         total[set].value.note(errors[set].value);
                         total[set].slope.note(errors[set].slope);
                       }
                     });
    return total;
  }

  std::string cell(const std::vector<Errors>& errors, Worst Errors::* kind, double bound) {
    std::vector<std::string> parts;
    for (const Errors& set : errors) {
      const auto [error, at] = set.*kind;
      parts.push_back(fmt::format("{:.1f}", std::ceil(error * 10) / 10));
      if (error > bound) parts.back() += fmt::format(" (OVER at {})", at);
      passed_ = passed_ && error <= bound;
    }
    if (std::equal(parts.begin() + 1, parts.end(), parts.begin())) parts.resize(1);
    return fmt::format("{}", fmt::join(parts, " / "));
  }

  void row(const std::string& op, double bound, const std::vector<Errors>& floats,
           const std::vector<Errors>& doubles) {
    fmt::print("| `{}` | {} | {} | {} | {} | {} |\n", op, bound,
               cell(floats, &Errors::value, bound), cell(floats, &Errors::slope, slope_bound),
               cell(doubles, &Errors::value, bound), cell(doubles, &Errors::slope, slope_bound));
    std::fflush(stdout);
  }

  Meter meter_;
  tl::Registry threads_;
  std::int64_t step_;
  bool passed_ = true;
};

}  // namespace
}  // namespace accuracy

int main(int argc, char** argv) try {
  std::set<std::string> ops(argv + 1, argv + argc);
  accuracy::Sweep sweep(ops.erase("--quick") != 0);
  const bool all = ops.empty();
  fmt::print(
      "| op | bound | float32 | derivative | float64 | derivative |\n|---|---|---|---|---|---|\n");
  for (const accuracy::Reference& reference : accuracy::references()) {
    if (ops.erase(reference.op) != 0 || all) sweep.one_input(reference);
  }
  if (ops.erase("pow") != 0 || all) sweep.pow();
  if (!ops.empty()) throw std::invalid_argument("there is no reference for " + *ops.begin());
  return sweep.passed() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "tl-accuracy: %s\n", error.what());
  return 1;
}
