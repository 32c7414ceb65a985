// At the edges of what WebGPU and its drivers allow.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "comparison.hpp"

namespace test {
namespace {

TEST_CASE("a tensor may need more than 65,535 workgroups") {
  constexpr std::int64_t count = 65536 * 256 + 1001;
  const Tensor numbers = tl::cast(standard().arange(count), DType::int32);
  const Tensor doubled = numbers.to(device()) * 2;
  CHECK(same_bits(doubled, numbers * 2));
  CHECK(tl::argmax(doubled).item<std::int64_t>() == count - 1);
  const Tensor pairs = doubled.view({70000, 1, 2}, {2, 2, 1});
  const Tensor ones = standard().ones({70000, 2, 1}, DType::int32, device());
  CHECK(same_bits(tl::reshape(tl::matmul(pairs, ones), {-1}),
                  tl::cast(standard().arange(70000) * 8 + 2, DType::int32)));
}

TEST_CASE("no kernel leans on a long loop") {
  constexpr std::int64_t count = 200001;
  const Tensor ones = standard().ones({count}, DType::float32, device());
  CHECK_VALUES(tl::sum(ones), {count});
  CHECK_VALUES(tl::matmul(ones, ones), {count});
  CHECK_VALUES(tl::max(tl::softmax(ones)), {1.0 / count}, 1e-6);
  const Tensor all_second = standard().ones({count}, DType::int32, device());
  CHECK_VALUES(
      slope([&](const Tensor& x) { return tl::take(x, all_second); }, floats({5, 6}).to(device())),
      {0, count});
}

TEST_CASE("a reduction's working memory fits wherever its result does") {
  const Tensor x = floats({1}).to(device());
  CHECK_VALUES(tl::min(tl::sum(x.view({17, 4300000}, {0, 0}), {0})), {17});
}

TEST_CASE("a product with many results goes through its depth in turns") {
  const Tensor ones = standard().ones({730, 1030}, DType::float32, device());
  const Tensor product = tl::matmul(ones, tl::transpose(ones));
  CHECK_VALUES(tl::min(product), {1030});
  CHECK_VALUES(tl::max(product), {1030});
}

TEST_CASE("other dtypes are refused") {
  const Tensor x = floats({1, 2}).to(device());
  CHECK_REFUSED(dtype,
                "wgpu has no float64 tensors; cast to one of bool, int32, int64, uint32, float32",
                doubles({1}).to(device()));
  CHECK_REFUSED(dtype, "wgpu has no uint8 tensors", standard().zeros({0}, DType::uint8, device()));
  CHECK_REFUSED(dtype, "[cast] wgpu has no float16 tensors",
                tl::fuse([&] { return tl::cast(tl::cast(x, DType::float16), DType::float32); })());
  const Tensor indices = integers({1, 0}).to(device());
  CHECK_REFUSED(dtype, "[add] has no kernel for int64 on wgpu", indices + 1);
  CHECK_REFUSED(device, "[sum] has no kernel for int64 on wgpu", tl::sum(indices));
  CHECK_REFUSED(dtype, "on wgpu; cast to one of float32", tl::mean(tl::cast(x, DType::int32)));
  CHECK_REFUSED(device, "cast to one of bool, int32, uint32, float32", tl::take(indices, indices));
}

TEST_CASE("what is too large is refused, and the device still works") {
  CHECK_REFUSED(memory, "of 8589934592 bytes is over this wgpu adapter's limit of ",
                standard().zeros({std::int64_t{1} << 31}, DType::float32, device()));
  const Tensor x = floats({1, 2}).to(device());
  const Tensor repeated = x.view({std::int64_t{1} << 33}, {0});
  CHECK_REFUSED(shape, "wgpu counts in 32 bits", tl::take(repeated, integers({1}).to(device())));
  CHECK_VALUES(x + 1, {2, 3});
}

TEST_CASE("a buffer is not overwritten while waiting work still reads it") {
  const tl::Registry registry = make_registry();  // which keeps freed buffers
  Tensor total = registry.zeros({3}, DType::float32, registry.device(device_name()));
  for (int i = 1; i <= 700; ++i) total = total + registry.full({3}, i).to(device_name());
  for (int i = 0; i < 700; ++i) total = total + 1;  // several batches, with no transfer between
  CHECK(total.to_vector<float>() == std::vector<float>(3, 350 * 701 + 700));
}

TEST_CASE("another thread's wait does not hide a fault from the thread that caused it") {
  const tl::Registry registry = make_registry();
  const Tensor x = registry.tensor<std::int32_t>({1, 0}).to(device_name());
  const Tensor quotient = 1 / x;
  std::thread([&] { CHECK_REFUSED(value, "division by zero", registry.synchronize()); }).join();
  CHECK_REFUSED(value, "division by zero", quotient.to(tl::cpu));
  CHECK_NOTHROW(registry.synchronize());
}

TEST_CASE("a lost device stays lost, harms no other, and can be opened again" * doctest::skip()) {
  REQUIRE(devices().size() == 2);
  setenv("TL_DRIVER_AFTER", "0", 1);
  for (const char* function : {"vkQueueSubmit", "vkWaitSemaphores"}) {
    std::optional registry(make_registry());
    const Tensor x = registry->tensor<float>({1, 2}).to(device_name()) * 2;
    setenv("TL_DRIVER_LOSES", function, 1);
    CHECK_REFUSED(device, "the wgpu device is lost", x.to(tl::cpu));
    {  // This one learns of it only as it closes.
      const Tensor unread = make_registry().tensor<float>({1}).to(device_name());
    }
    unsetenv("TL_DRIVER_LOSES");
    CHECK_REFUSED(device, "the wgpu device is lost", x + 1);
    CHECK_REFUSED(device, "the wgpu device is lost", x.to(tl::cpu));
    CHECK_VALUES(floats({3}).to(device()) + 1, {4});
    registry.emplace(make_registry());
    CHECK((registry->tensor<float>({1}).to(device_name()) * 5).item<float>() == 5);
  }
}

TEST_CASE("a batch that fails to encode leaves no output that can be read" * doctest::skip()) {
  const tl::Registry registry = make_registry();
  const Tensor x = registry.tensor<float>({1, 2}).to(device_name());
  registry.synchronize();
  const Tensor y = x * 2;
  setenv("TL_DRIVER_AFTER", "0", 1);
  setenv("TL_DRIVER_FAILS", "vkEndCommandBuffer", 1);
  CHECK_THROWS_AS(y.to(tl::cpu), tl::Error);
  unsetenv("TL_DRIVER_FAILS");
  CHECK_REFUSED(device, "a new registry can open it again", y.to(tl::cpu));
  CHECK_REFUSED(device, "a new registry can open it again", registry.synchronize());
}

TEST_CASE("a forked child is refused, and ends") {
  std::optional registry(make_registry());
  Tensor x = registry->tensor<float>({1, 2}).to(device_name()) * 2;
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    const auto is_refused = [](const std::function<void()>& use) {
      return wrong_refusal(use, ErrorKind::device, "a forked child cannot use wgpu").empty();
    };
    const bool are_refused = is_refused([&] { x.to(tl::cpu); }) && is_refused([&] { x + 1; }) &&
                             is_refused([] { make_registry().device(device_name()); });
    x = {};
    registry.reset();
    _exit(are_refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK_VALUES(x, {2, 4});
}

}  // namespace
}  // namespace test
