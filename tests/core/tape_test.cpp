#include <future>

#include "support.hpp"

namespace test {
namespace {

TEST_CASE("gradients for inputs and intermediates, again and again") {
  const Tensor x = doubles({1, 2});
  const Tensor unused = doubles({5});
  Tensor h;
  const auto [y, tape] = tl::with_tape([&] {
    h = x * 3;
    return h * h + x;
  });
  for (int repeat = 0; repeat < 2; ++repeat) {
    const Tensors gradients = tape.gradient(y, {x, h, unused, y, x});
    CHECK_VALUES(gradients[0], {19, 37});
    CHECK_VALUES(gradients[1], {6, 12});
    CHECK_VALUES(gradients[2], {0});
    CHECK(gradients[3].span<double>()[1] == 1);
    CHECK_VALUES(gradients[4], {19, 37});
  }
  CHECK_VALUES(tape.gradient(y, {x}, doubles({2, -1}))[0], {38, -37});
  CHECK_VALUES(tape.gradient(h, {x})[0], {3, 3});
  CHECK(tape.operations_count() == 3);
  CHECK(tape.records()[1].op == "mul");
  CHECK(tape.records()[1].inputs == std::vector{h.id(), h.id()});
  CHECK(tape.records()[2].outputs == std::vector{y.id()});
}

TEST_CASE("no_grad and detach make constants, and contiguous does not") {
  const Tensor x = doubles({2, 3}).view({2}, {-1}, 1);
  CHECK_VALUES(slope([](const Tensor& t) { return t * tl::detach(t); }, x), {3, 2});
  CHECK_VALUES(slope([](const Tensor& t) { return t * tl::no_grad([&] { return t * t; }); }, x),
               {9, 4});
  CHECK_VALUES(slope(tl::detach, x), {0, 0});
  CHECK_VALUES(slope([](const Tensor& t) { return t * t.contiguous(); }, x), {6, 4});
}

TEST_CASE("a one-off op has its own backward function") {
  const auto halving = [](const Tensor& x) {
    return tl::record("halving", {x}, tl::round(x),
                      [](const Tensor& upstream, const Tensors& inputs) {
                        return Tensors{upstream * inputs[0] / 2};
                      });
  };
  CHECK_VALUES(halving(doubles({1.25})), {1});
  CHECK_VALUES(slope([&](const Tensor& x) { return halving(x) * 4; }, doubles({1.25})), {2.5});
}

TEST_CASE("no gradient is silently zero") {
  const Tensor x = doubles({1, 2});
  const Tensor w = doubles({3, 4});
  const auto taped = tl::with_tape([&] { return x * x * w; });
  const Tensor& y = taped.first;
  const tl::Tape& tape = taped.second;
  const Tensor whole = standard().scalar(1);
  CHECK_REFUSED(gradient, "source 0 is int32", tape.gradient(y, {whole}));
  CHECK_REFUSED(gradient, "the output is bool", slope([](const Tensor& t) { return t > 0; }, x));
  CHECK_REFUSED(gradient, "did not record the output", tape.gradient(y * 2, {x}));
  CHECK_REFUSED(gradient, "[view] has no derivative",
                slope([](const Tensor& t) { return t.view({1}, {1}) * 2; }, x));
  CHECK_REFUSED(gradient, "did not record the output", tape.gradient(w, {x}));
  const auto written_through_view = [](const Tensor& t) {
    const Tensor longer = tl::zeros_like(doubles({0, 0, 0}));
    tl::MutableTensor(longer.view({2}, {1}, 1)).copy_from(t);
    return tl::sum(longer);
  };
  CHECK_REFUSED(gradient, "[copy] has no derivative", slope(written_through_view, x));
  const auto gradient_norm = [&](const Tensor&) {
    return tl::sum_squares(tape.gradient(y, {x})[0]);
  };
  CHECK_REFUSED(gradient, "differentiating a gradient", slope(gradient_norm, x));
  CHECK_REFUSED(gradient, "differentiating a gradient", slope(gradient_norm, w));
}

TEST_CASE("an open tape's values are refused on another thread") {
  Tensor h;
  const auto elsewhere = [](auto body) { return std::async(std::launch::async, body).get(); };
  tl::with_tape([&] {
    h = doubles({1}) * 2;
    CHECK_REFUSED(gradient, "still open on another thread", elsewhere([&] { return h + 1; }));
    CHECK_VALUES(elsewhere([&] { return tl::no_grad([&] { return h + 1; }); }), {3});
    CHECK_VALUES(elsewhere([&] { return tl::detach(h) + 1; }), {3});
    const Tensor view = h.view({}, {});
    CHECK_REFUSED(gradient, "another thread", elsewhere([&] { return view + 1; }));
    CHECK_REFUSED(gradient, "another thread", elsewhere([&] { return h.view({}, {}); }));
    const Tensor constant = tl::detach(h);
    CHECK_VALUES(elsewhere([&] { return constant + 1; }), {3});
  });
  CHECK_VALUES(elsewhere([&] { return h + 1; }), {3});
}

TEST_CASE("tapes nest, and survive exceptions") {
  const Tensor x = doubles({2});
  const auto [y, outer] = tl::with_tape([&] {
    CHECK_THROWS(tl::with_tape([&] { return x + floats({1}); }));
    const auto [square, inner] = tl::with_tape([&] { return x * x; });
    CHECK(inner.operations_count() == 1);
    CHECK_VALUES(inner.gradient(square, {x})[0], {4});
    return square * x;
  });
  CHECK_VALUES(outer.gradient(y, {x})[0], {12});
}

TEST_CASE("a tape that is asked while it records grows by a constant each time") {
  const Tensor x = doubles({3});
  tl::Tape tape;
  const tl::Tape::Recording recording(tape);
  Tensor gradient;
  for (int i = 0; i < 12; ++i) gradient = tape.gradient(x * x, {x})[0];
  CHECK_VALUES(gradient, {6});
  CHECK(tape.records().back().inputs.size() == 2);
  CHECK_REFUSED(gradient, "differentiating a gradient", tape.gradient(gradient * 2, {x}));
}

TEST_CASE("a half-type value's many uses are summed in float32") {
  const auto thousand_times = [](const Tensor& w) {
    Tensor total = w;
    for (int i = 1; i < 1000; ++i) total += w;
    return total;
  };
  CHECK(slope(thousand_times, standard().ones({}, DType::bfloat16)).item<tl::BFloat16>() == 1000);
}

TEST_CASE("a tape copies wrapped memory that it saves") {
  Numbers memory{3};
  const Tensor x = standard().wrap(memory.data(), {1});
  const auto [y, tape] = tl::with_tape([&] { return tl::detach(x) * x; });
  memory[0] = 100;
  CHECK_VALUES(tape.gradient(y, {x})[0], {3});
}

TEST_CASE("a tape keeps only what its gradients read, and backward visits only what it must") {
  const auto registry = tl::Registry::with_standard_ops();
  const Tensor x = registry.ones({1 << 18});
  const auto [y, tape] = tl::with_tape([&] {
    tl::exp(registry.scalar(1.0F));
    return tl::sum(x + x - x + x);
  });
  CHECK(registry.cached_bytes() == 3 << 20);
  const tl::Profiler profiler;
  CHECK(tape.gradient(y, {x})[0].to_vector<float>()[0] == 2);
  for (const tl::ProfileEntry& entry : profiler.entries()) CHECK(entry.op != "exp");
}

}  // namespace
}  // namespace test
