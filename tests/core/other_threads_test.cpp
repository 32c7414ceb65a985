// What other threads compute while a tape is open.

#include <future>

#include "support.hpp"

namespace test {
namespace {

template <class Body>
Tensor elsewhere(Body body) {
  return std::async(std::launch::async, body).get();
}

constexpr const char* unrecorded = "through ops that ran on another thread";

TEST_CASE("a gradient through another thread's ops is refused") {
  const Tensor w = doubles({3, 4});
  const Tensor x = doubles({5, 6});
  const std::vector<std::function<Tensor()>> ways{
      [&] { return w * w; },
      [&] { return tl::sum(tl::exp(w * 2)); },
      [&] { return tl::reverse(w).contiguous(); },
      [&] { return tl::split(w, {1, 1})[1]; },
      [&] { return tl::copy_as(w, w.dtype()); },
      [&] { return tl::fuse([&] { return w * 2 + 1; })(); },
      [&] { return elsewhere([&] { return -w; }) * 2; },
      [&] { return tl::with_tape([&] { return w * 2; }).first; },
      [&] { return slope([](const Tensor& y) { return y * y; }, w); }};
  for (const auto& way : ways) {
    const auto [y, tape] = tl::with_tape([&] { return tl::sum(elsewhere(way) * x + w); });
    CHECK_REFUSED(gradient, unrecorded, tape.gradient(y, {w}));
    CHECK_REFUSED(gradient, "source 1", tape.gradient(y, {x, w}));
    CHECK(tape.gradient(y, {x})[0].shape() == x.shape());
  }
  const auto [y, tape] = tl::with_tape(
      [&] { return tl::if_else(true, [&] { return elsewhere(ways[0]); }, [&] { return -w; }); });
  CHECK_REFUSED(gradient, unrecorded, tape.gradient(y, {w}));
}

TEST_CASE(
    "an argument of value_and_grad is refused there at once, and a captured one is constant") {
  const Tensor w = doubles({3, 4});
  const std::vector<std::function<Tensor(const Tensor&)>> ways{
      [](const Tensor& x) { return x * x; },
      [](const Tensor& x) { return tl::exp(x); },
      [](const Tensor& x) { return x.view({1}, {1}); },
      [](const Tensor& x) { return tl::split(x, {1, 1})[1]; },
      [](const Tensor& x) { return tl::copy_as(x, x.dtype()); },
      [](const Tensor& x) { return tl::fuse([&] { return x * 2 + 1; })(); },
      [](const Tensor& x) { return slope([](const Tensor& y) { return y * y; }, x); }};
  for (const auto& way : ways) {
    const auto loss = [&](const Tensor& x) {
      return tl::sum(elsewhere([&] { return way(x); }) * x);
    };
    CHECK_REFUSED(gradient, "still open on another thread", tl::value_and_grad(loss)(w));
  }
  const auto loss = [&](const Tensor& x) { return tl::sum(elsewhere([&] { return w * 2; }) * x); };
  CHECK_VALUES(tl::value_and_grad(loss)(w).second, {6, 8});
}

TEST_CASE("it is refused at the end of a long chain, while other tapes come and go") {
  const Tensor w = doubles({3});
  const auto chain = [&] {
    Tensor state = w;
    for (int i = 0; i < 20000; ++i) {
      state = -state;
      if (i % 5000 == 0) tl::with_tape([] {});
    }
    return state;
  };
  const auto [y, tape] = tl::with_tape([&] { return elsewhere(chain) * 2; });
  CHECK_REFUSED(gradient, unrecorded, tape.gradient(y, {w}));
}

TEST_CASE("another thread's constants are taken, though it reads the weights too") {
  const Tensor w = doubles({3});
  const Tensor data = doubles({5});
  const Tensor before = elsewhere([&] { return w * 0 + 10; });
  const std::vector<std::function<Tensor()>> ways{
      [&] { return tl::exp(w), data * 2; }, [&] { return tl::no_grad([&] { return w + 7; }); },
      [&] { return tl::detach(w) + 7; },
      [&] { return tl::cast(tl::cast(w, DType::int32), DType::float64) + 7; },
      [&] { return before * 1; }};
  for (const auto& way : ways) {
    const auto [y, tape] = tl::with_tape([&] {
      const Tensor unused = elsewhere([&] { return w * 2; }) + 1;
      return elsewhere(way) * w;
    });
    CHECK_VALUES(tape.gradient(y, {w})[0], {10});
  }
}

TEST_CASE("another thread's result may be a source itself") {
  const Tensor w = doubles({3});
  Tensor features;
  const auto [y, tape] = tl::with_tape([&] {
    features = elsewhere([&] { return w * 2; });
    return features * features;
  });
  CHECK_VALUES(tape.gradient(y, {features})[0], {12});
}

}  // namespace
}  // namespace test
