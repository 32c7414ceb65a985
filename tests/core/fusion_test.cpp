#include <cmath>
#include <thread>

#include "counted_memory.hpp"
#include "random_program.hpp"

namespace test {
namespace {

Tensor chain(const Tensor& x) { return tl::tanh(tl::swish(x * 1.5 + 0.25) * x + tl::softplus(x)); }

/// What the profiler saw, as "name" or "name backward", sorted.
std::vector<std::string> passes_of(const std::function<void()>& body) {
  const tl::Profiler profiler;
  body();
  std::vector<std::string> names;
  for (const tl::ProfileEntry& entry : profiler.entries()) {
    names.insert(names.end(), entry.calls, entry.op + (entry.backward ? " backward" : ""));
  }
  std::sort(names.begin(), names.end());
  return names;
}

TEST_CASE("random programs give the same values and gradients fused and unfused") {
  constexpr std::array dtypes{DType::float32, DType::float64, DType::float16};
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    const int length = seed % 25 == 0 ? 150 : 3 + static_cast<int>(seed % 20);
    const RandomProgram program(seed, dtypes[seed % 3], length, 1 + seed % 4, 1 + seed * 7 % 70);
    CHECK_EQ(change_from_fusing(program, program.inputs), "");
  }
  for (unsigned seed = 0; seed < 3; ++seed) {  // over several tiles and threads
    const RandomProgram program(seed, dtypes[seed], 8, 70, 301);
    CHECK_EQ(change_from_fusing(program, program.inputs), "");
  }
}

TEST_CASE("a trailing sum has the bits of the sum op, in each of its orders") {
  std::mt19937 random(1);
  for (const tl::Shape& shape :
       {tl::Shape{3, 300, 270}, {9000, 2, 5}, {2, 40000, 1}, {5000, 1, 8}}) {
    const Tensor x = random_tensor(random, shape, DType::float64, -1, 1);
    for (const tl::Shape& axes : {tl::Shape{0}, {1}, {2}, {0, 2}, {1, 2}, {0, 1, 2}}) {
      const auto sums = [&] {
        const Tensor y = x * 3;
        return Tensors{tl::sum(y, axes), tl::mean(-y, axes, true), tl::sum(y + 1, 0)};
      };
      const Tensors want = sums();
      const Tensors got = tl::fuse(sums)();
      for (std::size_t i = 0; i < want.size(); ++i) CHECK(same_bits(got[i], want[i]));
    }
  }
}

TEST_CASE("third parties' ops fuse between standard ones") {
  tl::Registry registry = tl::Registry::with_standard_ops();
  registry.load_plugins(TL_EXAMPLE_PLUGINS);
  const Tensor x = registry.tensor<float>({-1, 0.5, 2});
  const auto function = tl::fuse([](const Tensor& input) {
    return tl::exp(
        tl::call("powers.cube", {tl::call("acme.snake", {tl::sin(input)}, {{"alpha", 2.0}})}));
  });
  Tensor y;
  Tensor gradient;
  CHECK(passes_of([&] {
          gradient = slope([&](const Tensor& input) { return y = function(input); }, x);
        }) == std::vector<std::string>{"exp+cube+snake+sin backward", "sin+snake+cube+exp"});

  Numbers want;
  Numbers want_slope;
  for (const double at : values(x)) {
    const double s = std::sin(at);
    const double snake = s + std::pow(std::sin(2 * s), 2) / 2;
    want.push_back(std::exp(std::pow(snake, 3)));
    want_slope.push_back(want.back() * 3 * snake * snake * (1 + std::sin(4 * s)) * std::cos(at));
  }
  CHECK_VALUES(y, want, 1e-5);
  CHECK_VALUES(gradient, want_slope, 1e-5);
}

TEST_CASE("a fused group allocates only its results, and its tape keeps only its inputs") {
  CountedMemory memory;
  const auto registry =
      tl::Registry::with_standard_ops({.threads = 1, .cache_bytes = 0, .memory = &memory});
  const Tensor x = registry.ones({500, 1000});
  const Tensor bias = registry.ones({1000});
  const std::size_t array = 4 * x.numel();
  const std::size_t slack = array / 20;

  CHECK(memory.peak_of([&] { chain(x); }) > 3 * array);
  CHECK(memory.peak_of([&] { tl::fuse(chain)(x); }) < array + slack);
  CHECK(memory.peak_of([&] { slope(tl::fuse(chain), x); }) < 2 * array + slack);
  const auto loss = tl::fuse([&](const Tensor& b) { return tl::mean(chain(x * b + b)); });
  const std::size_t sum_buffer = 4 * tl::parallel_grain;
  CHECK(memory.peak_of([&] { slope(loss, bias); }) < 2 * sum_buffer + slack);
}

TEST_CASE("a gradient that is taken under fuse shares the forward pass") {
  std::mt19937 random(2);
  const Tensor x = random_tensor(random, {300, 270}, DType::float64, -3, 3);
  const Tensor row = random_tensor(random, {270}, DType::float64, -1, 1);
  const auto loss = tl::value_and_grad([](const Tensor& input) { return tl::sum(chain(input)); });
  // Here the two passes sum in different orders, and so stay apart.
  const auto by_row = tl::value_and_grad([&](const Tensor& b) { return tl::sum(chain(x + b)); });
  const auto check = [](const auto& function, const Tensor& input, int pass_count) {
    std::pair<Tensor, Tensor> got;
    const auto passes = passes_of([&] { got = tl::fuse(function)(input); });
    CHECK(std::ranges::count_if(passes, [](const std::string& name) {
            return name.find("swish") != std::string::npos;
          }) == pass_count);
    const auto [value, gradient] = function(input);
    CHECK(same_bits(got.first, value));
    CHECK_VALUES(got.second, values(gradient), 1e-12);
  };
  check(loss, x, 1);
  check(by_row, row, 2);
}

TEST_CASE("a running total of large values does not hold them all") {
  CountedMemory memory;
  const auto registry = tl::Registry::with_standard_ops({.cache_bytes = 0, .memory = &memory});
  const auto total = tl::fuse([&] {
    Tensor sum = registry.zeros({1000});
    for (int i = 0; i < 300; ++i) sum += registry.full({1000}, i);
    return sum;
  });
  CHECK(memory.peak_of([&] { CHECK(total().to_vector<float>()[999] == 299 * 150); }) < 12 * 4000);
}

TEST_CASE("a chain of any length fuses, with no deep recursion") {
  const auto long_chain = tl::fuse([](Tensor x) {
    for (int i = 0; i < 5000; ++i) x = 1 - x;
    return x * x;
  });
  CHECK_VALUES(slope(long_chain, doubles({3, -2})), {6, -4});
}

TEST_CASE("whatever needs a waiting tensor's elements gets them") {
  const Tensor x = doubles({1, 2, 3, 4}, {2, 2});
  Tensor escaped;
  tl::fuse([&] {
    CHECK(tl::sum(x * 2).item<double>() == 20);
    CHECK((x + 1).data<double>()[3] == 5);
    CHECK(to_string(x - 1) == to_string(doubles({0, 1, 2, 3}, {2, 2})));
    CHECK_VALUES(tl::matmul(x * 2, -x), {-14, -20, -30, -44});
    CHECK_VALUES(tl::unstack(x * x)[1], {9, 16});
    CHECK_VALUES(tl::identity(x / 2).view({2}, {2}), {0.5, 1.5});
    CHECK_VALUES(tl::copy_as(x * 3, DType::int32), {3, 6, 9, 12});
    CHECK_VALUES(
        tl::if_else(tl::sum(x) > 9, [&] { return x + 0; }, [&] { return -x; }), {1, 2, 3, 4});
    CHECK_VALUES(slope([](const Tensor& y) { return y * y; }, x + 1), {4, 6, 8, 10});
    CHECK(tl::exp(tl::sum(x, 0) * doubles({}, {0, 1})).shape() == tl::Shape{0, 2});
    escaped = x * 10;
  })();
  CHECK_VALUES(escaped, {10, 20, 30, 40});

  CHECK_THROWS(tl::fuse([&] {
    escaped = x * 100;
    throw std::runtime_error("stop");
  })());
  CHECK_VALUES(escaped, {100, 200, 300, 400});
}

TEST_CASE("fused functions that call one another make one pass") {
  const auto inner = tl::fuse([](const Tensor& x) { return tl::sin(x); });
  const auto outer = tl::fuse([&](const Tensor& x) { return tl::cos(inner(-x)); });
  CHECK(passes_of([&] { outer(doubles({1, 2})); }) == std::vector<std::string>{"neg+sin+cos"});
}

TEST_CASE("a fused op's failure names that op, and leaves no wrong elements") {
  Tensor quotient;
  const auto divide = tl::fuse([&] {
    quotient = integers({1, 2}) / integers({1, 0}) + 1;
    return tl::matmul(quotient, quotient);
  });
  try {
    divide();
    FAIL("it did not throw");
  } catch (const tl::Error& error) {
    CHECK(std::string(error.what()).starts_with("[div] "));
    CHECK(error.kind() == ErrorKind::value);
  }
  CHECK_REFUSED(argument, "its fused pass failed", quotient.to_vector<std::int64_t>());
  CHECK_REFUSED(shape, "[add] shapes do not broadcast",
                tl::fuse([] { return -doubles({1, 2}) + doubles({1, 2, 3}); })());

  const tl::FiniteCheck check;
  CHECK_REFUSED(value, "[log] the result is nan at [1], from x = -4.0",
                tl::fuse([] { return 1 + tl::log(doubles({1, -2}) * 2); })());
}

TEST_CASE("a waiting tensor is refused on another thread") {
  tl::fuse([] {
    const Tensor y = -doubles({1, 2});
    std::thread([&] { CHECK_REFUSED(argument, "another thread", y + 1); }).join();
    CHECK_VALUES(y, {-1, -2});
    std::thread([&] { CHECK_VALUES(y + 1, {0, -1}); }).join();
  })();
}

TEST_CASE("fusion reads no wrapped memory after its owner may change it") {
  Numbers memory{1, 2};
  const Tensor x = standard().wrap(memory.data(), {2});
  const auto [y, tape] = tl::with_tape(tl::fuse([&] {
    const Tensor constant = tl::no_grad([&] { return x + 1; });
    return (x + 1) * (x + 1) * constant;
  }));
  memory = {50, 60};
  CHECK_VALUES(tape.gradient(y, {x})[0], {8, 18});

  const auto scaled = tl::fuse([](const Tensor& input) {
    Numbers local{3, 4};
    Tensor product = input * standard().wrap(local.data(), {2});
    local = {0, 0};
    return product;
  });
  CHECK_VALUES(scaled(doubles({1, 2})), {3, 8});
}

TEST_CASE("memory that is wrapped under fusion may be filled again") {
  const auto total = tl::fuse([] {
    double number = 0;
    const Tensor wrapped = standard().wrap(&number, {});
    Tensor sum = doubles({0});
    for (const double next : {1, 2, 3}) {
      number = next;
      sum += wrapped;
    }
    return sum;
  });
  CHECK_VALUES(total(), {6});
}

TEST_CASE("running out of memory under fusion is an error") {
  const float one = 1;
  CHECK_REFUSED(memory, "[mul] cannot allocate", tl::fuse([&] {
                  return standard().wrap(&one, {std::int64_t{1} << 50}, {0}) * 2;
                })());
}

TEST_CASE("a tensor stays readable if its registry is destroyed under fusion") {
  const auto orphan = tl::fuse([] {
    const auto registry = tl::Registry::with_standard_ops();
    return -registry.ones({1});
  });
  CHECK(orphan().item<float>() == -1);
}

TEST_CASE("a backward pass in many pieces computes each value a few times at most") {
  int calls = 0;
  tl::Registry registry = tl::Registry::with_standard_ops({.threads = 1});
  const auto product = [&](auto a, auto b) { return ++calls, a * b; };
  const auto slopes = [](auto a, auto b, auto g) { return std::pair{g * b, g * a}; };
  registry.add(std::make_unique<tl::BinaryCustomOp>("counted", product, slopes));
  constexpr int length = 100;
  const Tensor x = registry.ones({2}, DType::float64);
  const Tensor weights = registry.ones({length}, DType::float64);
  const auto [y, tape] = tl::with_tape(tl::fuse([&] {
    Tensor h = x;
    for (int i = 0; i < length; ++i) h = tl::call("counted", {h, tl::take(weights, i)});
    return h;
  }));
  calls = 0;
  CHECK_VALUES(tape.gradient(y, {weights})[0], Numbers(length, 2));
  CHECK(calls <= 3 * length * x.numel());
}

TEST_CASE("a finite check of only the backward pass shows a fused op's operands") {
  const Tensor x = doubles({1});
  const auto recorded = tl::with_tape(tl::fuse([&] { return tl::sqrt(x - 1); }));
  const tl::FiniteCheck check;
  CHECK_REFUSED(value, "[sqrt] the gradient for x is inf at [0], from x = 0.0",
                recorded.second.gradient(recorded.first, {x}));
}

}  // namespace
}  // namespace test
