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
