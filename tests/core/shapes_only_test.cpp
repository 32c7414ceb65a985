#include "counted_memory.hpp"
#include "plugins/samples.hpp"

namespace test {
namespace {

TEST_CASE("every op infers, from inputs with no elements, the shape and dtype that it computes") {
  for_each_op(DType::float32 | DType::int8 | DType::boolean, 3, 5, [](const Subject& subject) {
    const Tensors inputs = subject.inputs();
    const Tensor computed = subject(inputs);
    const tl::ShapesOnly scope;
    Tensors outlines;
    for (const Tensor& input : inputs) outlines.push_back(tl::empty_like(input));
    const Tensor inferred = subject(outlines);
    CHECK(inferred.shape() == computed.shape());
    CHECK(inferred.dtype() == computed.dtype());
    CHECK_THROWS(inferred.bytes());
  });
}

TEST_CASE("a formula's gradient needs neither its forward pass nor a copy of wrapped memory") {
  CountedMemory memory;
  const auto registry = tl::Registry::with_standard_ops({.cache_bytes = 0, .memory = &memory});
  const std::vector<float> elements(1000, 3);
  const Tensor x = registry.wrap(elements.data(), {1000});
  tl::Tape tape;
  Tensor y;
  CHECK(memory.peak_of([&] {
    const tl::ShapesOnly scope;
    std::tie(y, tape) = tl::with_tape([&] { return x * x; });
  }) == 0);
  CHECK(tape.gradient(y, {x})[0].to_vector<float>() == std::vector<float>(1000, 6));
}

TEST_CASE("a tensor is exclusive only while nothing else can reach its elements") {
  Tensor x = floats({1, 2, 3, 4});
  CHECK(tl::is_exclusive(x));
  const Tensor square = tl::reshape(x, {2, 2});
  CHECK_FALSE(tl::is_exclusive(x));
  CHECK_FALSE(tl::is_exclusive(square));
  x = {};
  CHECK(tl::is_exclusive(square));
  CHECK_FALSE(tl::is_exclusive(floats({1}).view({2}, {0})));
  const float theirs = 1;
  CHECK_FALSE(tl::is_exclusive(standard().wrap(&theirs, {1})));
}

}  // namespace
}  // namespace test
