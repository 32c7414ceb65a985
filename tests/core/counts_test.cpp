// What keeps small ops quick, as counts rather than times. fusion_test.cpp counts passes over
// memory.

#include <cstdlib>
#include <new>

#include "support.hpp"

namespace {
thread_local int allocations = 0;
}

void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace test {
namespace {

/// Of its second run, since the first loads plugins and fills caches.
int allocations_of(const std::function<void()>& body) {
  body();
  const int before = allocations;
  body();
  return allocations - before;
}

TEST_CASE("a small op allocates once for each tensor") {
  const Tensor x = standard().ones({8});
  CHECK(allocations_of([&] { x + x; }) == 1);
  CHECK(allocations_of([&] { tl::tanh(x); }) == 1);
  CHECK(allocations_of([&] { x * 2; }) == 2);
}

TEST_CASE("a prepared elementwise call allocates nothing") {
  const Tensor x = standard().ones({2, 4});
  const Tensor y = tl::zeros_like(x);
  const auto forward = [&](const char* name, const Tensors& inputs, const Tensor& output,
                           const tl::Attributes& attributes = {}) {
    const tl::PreparedOp op = standard().prepare(name, attributes);
    return allocations_of([&] { op.forward(inputs, {output}); });
  };
  CHECK(forward("add", {x, x}, y) == 0);
  CHECK(forward("elu", {x}, y, {{"alpha", 2.0}}) == 0);
  CHECK(forward("where", {x > 0, x, x}, y) == 0);
  CHECK(forward("mul", {x, standard().ones({4})}, y) == 0);
  CHECK(forward("tanh", {tl::transpose(x)}, tl::transpose(y)) == 0);
  CHECK(forward("gelu", {tl::cast(x, DType::bfloat16)}, tl::cast(y, DType::bfloat16)) == 0);

  const tl::PreparedOp mul = standard().prepare("mul");
  const Tensor gradient = tl::zeros_like(x);
  tl::Saved saved;
  mul.forward({x, x}, {y}, {}, &saved);
  CHECK(allocations_of([&] { mul.backward({y}, {x, x}, saved, {gradient, std::nullopt}); }) == 0);
}

TEST_CASE("a recorded op and its gradient allocate three times") {
  const Tensor x = standard().ones({8});
  const auto chain = [&](int length) {
    return allocations_of([&] {
      slope(
          [&](Tensor h) {
            for (int i = 0; i < length; ++i) h = tl::tanh(h);
            return h;
          },
          x);
    });
  };
  CHECK(chain(300) - chain(100) <= 3 * 200);
}

}  // namespace
}  // namespace test
