// Streams, memory, deferred errors and settings.

#include <cuda_runtime_api.h>

#include <cstdlib>
#include <thread>

#include "comparison.hpp"

namespace test {
namespace {

TEST_SUITE_BEGIN("card" * doctest::skip(device_name() != "cuda"));

TEST_CASE("an index out of range is reported by the next wait, and harms nothing") {
  const Tensor x = counting({3, 2}).to(device());
  const auto take = [](const Tensor& from, std::int64_t index) {
    return tl::take(from, integers({0, index}).to(device()));
  };
  take(x, 3);
  CHECK_REFUSED(value, "[take] index 3 is out of range for axis 0 of x, whose extent is 3",
                standard().synchronize(device()));
  CHECK_REFUSED(value, "index -4", take(x, -4).to(tl::cpu));
  CHECK_REFUSED(value, "index 7", take(counting({3, 0}).to(device()), 7).to(tl::cpu));
  CHECK_REFUSED(value, "whose extent is 0", take(counting({0, 2}).to(device()), 0).to(tl::cpu));
  CHECK_VALUES(take(x, -1), {0, 1, 4, 5});
}

TEST_CASE("another thread's wait does not hide a fault from the thread that caused it") {
  const Tensor zero = integers({0}).to(device());
  const Tensor quotient = 1 / zero;
  std::thread([&] { CHECK_REFUSED(value, "division by zero", quotient.to(tl::cpu)); }).join();
  CHECK_REFUSED(value, "division by zero", quotient.to(tl::cpu));

  for (int worker = 0; worker < 2; ++worker) {
    std::thread([&] { 1 / zero; }).join();
    CHECK_REFUSED(value, "division by zero", standard().synchronize());
  }
  std::thread([&] { CHECK_VALUES(zero / (zero + 1), {0}); }).join();
}

TEST_CASE("an upload does not take the blame for an earlier fault") {
  const Tensor x = integers({0, 5}).to(device());
  const Tensor quotient = 1 / x;
  const Tensor picked = tl::take(x, {1});
  CHECK_REFUSED(value, "[div]", standard().synchronize());
  CHECK_VALUES(picked, {5});
}

TEST_CASE("a wrapped buffer's owner outlives the work on it, and swallows no fault") {
  const tl::MutableTensor memory(standard().full({1 << 20}, 1, DType::int32, device()));
  bool was_idle = false;
  const auto on_release = [&](const void*) {
    was_idle = cudaStreamQuery(static_cast<cudaStream_t>(memory.stream())) == cudaSuccess;
  };
  const Tensor quotient =
      standard().wrap(memory.device_data<std::int32_t>(), memory.shape(), {},
                      std::shared_ptr<const void>(&memory, on_release), device()) /
      0;
  CHECK(was_idle);
  CHECK_REFUSED(value, "division by zero", standard().synchronize());
}

TEST_CASE("running out of memory is an error that leaves the card usable") {
  CHECK_REFUSED(memory, "allocate 4398046511104 bytes on cuda:0",
                standard().zeros({1LL << 40}, DType::float32, device()));
  CHECK_VALUES(slope([](const Tensor& x) { return tl::take(x, integers({1, 1}).to(device())); },
                     floats({1, 2}).to(device())),
               {0, 2});
}

TEST_CASE("work goes to an embedder's stream, and uses its memory in place") {
  tl::Registry registry = make_registry();
  const tl::Device card = registry.device("cuda");
  const Tensor before = registry.full({1 << 16}, 2, DType::float32, card);

  cudaStream_t stream = nullptr;
  REQUIRE(cudaSetDevice(0) == cudaSuccess);
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  void* own = registry.stream(card);
  registry.set_stream(card, stream);
  CHECK(before.stream() == stream);
  const Tensor wrapped = registry.wrap(before.device_data<float>(), {256, 256}, {}, {}, card);
  const Tensor total = tl::sum(tl::matmul(wrapped, wrapped) + 1, 1);
  float first = 0;
  CHECK(cudaMemcpyAsync(&first, total.device_data<float>(), sizeof(first), cudaMemcpyDeviceToHost,
                        stream) == cudaSuccess);
  CHECK(cudaStreamSynchronize(stream) == cudaSuccess);
  CHECK(first == 256 * 1025);

  registry.set_stream(card, own);
  CHECK(cudaStreamDestroy(stream) == cudaSuccess);
  CHECK(tl::max(total).item<float>() == first);
  CHECK_REFUSED(device, "a registry needs one", registry.set_stream(card, cudaStreamPerThread));
  CHECK_REFUSED(device, "cpu has no streams", registry.set_stream(tl::cpu, nullptr));
}

TEST_CASE("each card does its own work, and the program's current card stays") {
  REQUIRE(cudaSetDevice(0) == cudaSuccess);
  for (const tl::Device& card : devices()) {
    const Tensor x = floats({3, 4}).to(device()).to(card);
    CHECK_VALUES(tl::matmul(x, x), {25});
    CHECK_VALUES(tl::call("rms_norm", {x, x}, {{"epsilon", 12.5}}), {1.8, 3.2}, 1e-7);
    int current = -1;
    CHECK(cudaGetDevice(&current) == cudaSuccess);
    CHECK(current == 0);
  }
}

TEST_CASE("float32 products keep their digits unless TF32 is asked for") {
  const auto corner = [](const char* setting) {
    setenv("TL_CUDA_TF32", setting, 1);
    const tl::Registry registry = make_registry();
    const Tensor x =
        registry.full({256, 256}, 1 + 0x1p-14, DType::float32, registry.device("cuda"));
    return tl::max(tl::matmul(x, tl::ones_like(x))).item<float>();
  };
  CHECK(corner("") == 256 + 0x1p-6F);
  if (standard().devices().at(1).details.find("sm_75") == std::string::npos)
    CHECK(corner("1") == 256);
  CHECK_REFUSED(device, "TL_CUDA_TF32 must be 0 or 1", corner("yes"));
  unsetenv("TL_CUDA_TF32");
}

TEST_CASE("constants and sizes are arguments, and compile nothing new") {
  int compiles = 0;
  const auto count = [&](tl::LogLevel, std::string_view message) {
    compiles += message.starts_with("compiling") ? 1 : 0;
  };
  const tl::Registry registry = make_registry({.log = count, .log_level = tl::LogLevel::info});
  const auto run = [&](std::int64_t size, double number) {
    const Tensor x = registry.full({size}, -1, DType::float64, registry.device("cuda"));
    CHECK(tl::sum(registry.call("leaky_relu", {x}, {{"alpha", number}}) * number).item<double>() ==
          -size * number * number);
  };
  run(100, 3);
  compiles = 0;
  run(77, 5);
  run(2, 0.25);
  CHECK(compiles == 0);
}

TEST_CASE("results have the same bits on every run") {
  std::mt19937 random(7);
  const Tensor x = random_tensor(random, {300, 40}, DType::float32, -1, 1).to(device());
  const Tensor rows = random_tensor(random, {500}, DType::int64, 0, 5).to(device());
  const auto loss = [&](const Tensor& v) {
    return tl::sum(tl::softmax(tl::matmul(tl::take(v, rows), tl::transpose(v))) * tl::sum(v, 1));
  };
  const Tensor first = slope(loss, x);
  for (int run = 0; run < 2; ++run) CHECK(same_bits(slope(loss, x), first));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
