// What a program sees of any device but the CPU.

#include <thread>

#include "comparison.hpp"
#include "tl/files.hpp"

namespace test {
namespace {

TEST_SUITE_BEGIN("device interface" * doctest::skip(device_name() == "cpu"));

Tensor there(const std::vector<float>& values) { return floats(values).to(device()); }

TEST_CASE("to moves a tensor, and is free where it already is") {
  const Tensor x = floats({1, 2, 3});
  const Tensor moved = x.to(device_name());
  CHECK(x.device() == tl::cpu);
  CHECK(to_string(moved.device()) == device_name() + ":0");
  CHECK(moved.to(device()).handle() == moved.handle());
  CHECK(x.to("cpu").handle() == x.handle());
  CHECK(same_bits(moved.to(tl::cpu), x));
  CHECK_VALUES(tl::reverse(moved).to("cpu"), {3, 2, 1});
  CHECK_VALUES(tl::reverse(x).to(devices().back()).to(device()), {3, 2, 1});
  CHECK(standard().zeros({0, 3}).to(device()).to(tl::cpu).shape() == tl::Shape{0, 3});
  CHECK_VALUES(standard().full({2}, 7, DType::uint32, device()), {7, 7});
}

TEST_CASE("a wrong name lists the devices") {
  CHECK(standard().available_devices().at(0) == "cpu");
  CHECK_REFUSED(device, "there is no device 'tpu'; the devices are: cpu, ", floats({1}).to("tpu"));
  CHECK_REFUSED(device, device_name(), floats({1}).to("tpu"));
  CHECK_REFUSED(device, "numbered from 0", floats({1}).to(device_name() + ":99"));
  for (const char* name : {"cuda:", "cuda:-1", "cuda:x", "cuda:0:0", "cuda:99999999999"}) {
    CHECK_REFUSED(device, "is not a device", floats({1}).to(name));
  }
  CHECK_REFUSED(device, "there is no device 'cpu:1'", floats({1}).to("cpu:1"));
}

TEST_CASE("devices do not mix, and nothing falls back to the CPU") {
  const Tensor x = there({1, 2});
  CHECK_REFUSED(device,
                "[add] devices differ: a is on " + to_string(device()) +
                    ", b is on cpu; move one of them with to()",
                x + floats({1, 2}));
  CHECK_REFUSED(device, "devices differ", tl::concatenate({floats({1}), x}));
  CHECK_REFUSED(device, "[cube] has no kernel for float32 on " + device_name(),
                tl::call("cube", {x}));
  CHECK_REFUSED(dtype, "[erf] has no kernel for int32 on " + device_name(),
                tl::erf(tl::cast(x, DType::int32)));
  CHECK_REFUSED(device, "call to(tl::cpu)", x.span<float>());
  CHECK_REFUSED(device, "move it with to()", tl::empty_like(x).copy_from(floats({1, 2})));
  const auto [y, tape] = tl::with_tape([&] { return x * x; });
  CHECK_REFUSED(device, "the upstream gradient is on cpu", tape.gradient(y, {x}, floats({1, 1})));
}

TEST_CASE("plain numbers take the tensor's device") {
  const Tensor x = there({1, 2, 4});
  CHECK_VALUES(8 / x - 1, {7, 3, 1});
  CHECK_VALUES(tl::call("clip", {x}, {{"hi", 3}}), {1, 2, 3});
  CHECK_VALUES(tl::where(tl::greater(x, 1), 5, 6), {6, 5, 5});
  CHECK_VALUES(tl::call("pad", {x, 9}, {{"low", 1}, {"high", 0}}), {9, 1, 2, 4});
  CHECK_VALUES(slope([](const Tensor& v) { return 3 * v + 1; }, x), {3, 3, 3});
}

TEST_CASE("attributes may change from call to call") {
  const Tensor x = there({-2, 4});
  for (const double alpha : {0.5, 0.25, 0.0, -0.0, 1.0, 0.5}) {
    CHECK_EQ(disagreement(tl::call("leaky_relu", {x}, {{"alpha", alpha}}),
                          floats({float(-2 * alpha), 4})),
             "");
  }
}

TEST_CASE("gradients stay on their tensor's device, and flow back through to") {
  const Tensor w = floats({1, 2});
  const Tensor x = tl::cast(doubles({1, 2, 3, 4}, {2, 2}), widest_float()).to(device());
  const Tensor unused = there({5});
  const auto [loss, tape] = tl::with_tape([&] {
    const Tensor moved = tl::cast(w.to(device()), widest_float());
    return tl::sum(tl::transpose(x) * moved + moved).to(tl::cpu) * 2;
  });
  const Tensors gradients = tape.gradient(loss, {w, x, unused});
  CHECK(gradients[0].device() == tl::cpu);
  CHECK(gradients[1].device() == device());
  CHECK(gradients[2].device() == device());
  CHECK_VALUES(gradients[0], {10, 18});
  CHECK_VALUES(gradients[1], {2, 2, 4, 4});
  CHECK_VALUES(gradients[2], {0});
}

TEST_CASE("control flow and gradcheck work there") {
  const Tensor xs = tl::cast(doubles({1, 2, 3}), widest_float()).to(device());
  const auto running_sums = [](const Tensor& values) {
    const auto step = [](const Tensor& total, const Tensor& x) {
      return std::pair{total + x, total + x};
    };
    return tl::scan(step, tl::zeros_like(tl::sum(values)), values).second;
  };
  CHECK_VALUES(slope(running_sums, xs), {3, 2, 1});
  CHECK_VALUES(tl::if_else(
                   tl::greater(tl::sum(xs), 5), [&] { return xs * 2; }, [&] { return -xs; }),
               {2, 4, 6});
  if (xs.dtype() != DType::float64) return;  // which gradcheck needs
  CHECK(tl::gradcheck([](const Tensors& in) { return in[0] * in[0]; }, {xs}).mismatch == "");
}

TEST_CASE("reading, printing, saving and diagnostics wait and copy") {
  const Tensor x = there({1, 0, 2});
  CHECK(x.to_vector<float>() == std::vector<float>{1, 0, 2});
  CHECK(tl::sum(x).item<float>() == 3);
  CHECK(to_string(x) == fmt::format("tensor([1.0, 0.0, 2.0], dtype=float32, device={})", device()));
  const TemporaryFolder folder;
  tl::save(folder.path() / "x.npy", {{"x", tl::reverse(x)}});
  CHECK_VALUES(tl::load(standard(), folder.path() / "x.npy"), {2, 0, 1});
  const tl::FiniteCheck check;
  CHECK_REFUSED(value, "[div] the result is inf at [1], from a = 8.0, b = 0.0", 8 / x);
}

TEST_CASE("a division by zero is reported once, by the next wait at the latest") {
  const Tensor x = tl::cast(integers({1, 0}), DType::int32).to(device());
  CHECK_REFUSED(value, "[div] integer division by zero", (x / x, standard().synchronize()));
  CHECK_REFUSED(value, "[rem] integer division by zero", (x % x).to_vector<std::int32_t>());
  CHECK_REFUSED(value, "[pow] integer division by zero", tl::pow(x, -1).to(tl::cpu));
  CHECK_VALUES(x / (x + 1), {0, 0});
}

TEST_CASE("a tensor outlives its registry") {
  Tensor survivor;
  {
    const tl::Registry registry = make_registry();
    survivor = tl::reverse(registry.tensor<float>({1, 2}).to(device_name()) * 2);
  }
  CHECK(survivor.to_vector<float>() == std::vector<float>{4, 2});
  CHECK_REFUSED(argument, "registry has been destroyed", survivor * 2);
}

TEST_CASE("threads share a device, each with its own tape") {
  const tl::Registry registry = make_registry();
  std::array<Tensor, 4> gradients;
  std::vector<std::jthread> threads;
  threads.reserve(gradients.size());
  for (int i = 0; i < std::ssize(gradients); ++i) {
    threads.emplace_back([&, i] {
      const Tensor x = registry.full({1000}, i).to(device_name());
      for (int round = 0; round < 20; ++round)
        gradients[i] = slope([](const Tensor& v) { return tl::sum(v * v); }, x);
    });
  }
  threads.clear();
  for (int i = 0; i < std::ssize(gradients); ++i)
    CHECK(gradients[i].to_vector<float>() == std::vector<float>(1000, 2 * i));
}

TEST_SUITE_END();

TEST_CASE("a device's cache is counted and emptied too, and tensors stay") {
  tl::Registry registry = make_registry();
  const Tensor kept = registry.ones({2}, DType::float32, registry.device(device_name()));
  registry.zeros({1 << 18}, DType::float32, kept.device());
  CHECK(registry.cached_bytes() >= 1 << 20);
  registry.empty_cache();
  CHECK(registry.cached_bytes() == 0);
  CHECK_VALUES(kept + 1, {2, 2});
}

}  // namespace
}  // namespace test
