#include <numeric>
#include <sstream>

#include "support.hpp"

namespace test {
namespace {

TEST_CASE("zeros, ones and full exist in every dtype") {
  for (const DType dtype : tl::every_dtype) {
    CAPTURE(dtype);
    const Tensor ones = standard().ones({2, 1}, dtype);
    CHECK(ones.dtype() == dtype);
    CHECK(ones.shape() == tl::Shape{2, 1});
    CHECK_VALUES(ones, {1, 1});
    CHECK_VALUES(standard().zeros({}, dtype), {0});
    CHECK(standard().full({3, 0}, 1, dtype).numel() == 0);
    CHECK(tl::parse_dtype(to_string(dtype)) == dtype);
  }
  CHECK_REFUSED(dtype, "300 does not fit int8", standard().full({1}, 300, DType::int8));
}

TEST_CASE("a tensor comes from a vector and goes back") {
  const Tensor x = standard().tensor<std::int16_t>({1, 2, 3, 4, 5, 6}, {2, 3});
  CHECK(x.ndim() == 2);
  CHECK(x.shape(-1) == 3);
  CHECK(x.strides() == tl::Shape{3, 1});
  CHECK(x.span<std::int16_t>()[4] == 5);
  CHECK(standard().tensor<bool>({true, false}).to_vector<bool>() == std::vector{true, false});
  CHECK(standard().scalar(2.5).item<double>() == 2.5);
  CHECK_REFUSED(dtype, "int16 tensor as float32", x.span<float>());
  CHECK_REFUSED(shape, "item needs one element", x.item<std::int16_t>());
  CHECK_REFUSED(shape, "(2, 2) from 3 values", standard().tensor<float>({1, 2, 3}, {2, 2}));
  CHECK_REFUSED(argument, "undefined", Tensor().shape());
}

TEST_CASE("impossible shapes are refused") {
  constexpr std::int64_t huge = std::int64_t{1} << 40;
  CHECK_REFUSED(shape, "negative", standard().zeros({2, -1}));
  CHECK_REFUSED(shape, "overflows", standard().zeros({huge, huge}));
  CHECK_REFUSED(shape, "overflows", standard().zeros({0, huge, huge}));
  CHECK_REFUSED(rank, "limit of 64", standard().zeros(tl::Shape(65, 1)));
  CHECK_REFUSED(memory, "cannot allocate", standard().zeros({huge, 1 << 10}));
}

TEST_CASE("views have any strides, within their storage") {
  const Tensor x = doubles({0, 1, 2, 3, 4, 5});
  const Tensor backwards = x.view({3, 2}, {-2, 0}, 5);
  CHECK_VALUES(backwards, {5, 5, 3, 3, 1, 1});
  CHECK(backwards.contiguous().id() == backwards.id());
  CHECK(backwards.id() != x.id());
  CHECK(x.contiguous().bytes() == x.bytes());
  CHECK_REFUSED(argument, "call contiguous()", backwards.span<double>());
  CHECK_REFUSED(shape, "leaves its storage", x.view({3}, {3}));
  CHECK_REFUSED(shape, "leaves its storage", x.view({2}, {-1}));
  CHECK_REFUSED(shape, "leaves its storage",
                x.view({}, {}, std::numeric_limits<std::int64_t>::min()));
  CHECK_REFUSED(shape, "too large", x.view({5}, {std::int64_t{1} << 62}));
}

TEST_CASE("wrapped memory is not copied, and its owner lives as long as any view") {
  auto memory = std::make_shared<Numbers>(Numbers{1, 2, 3, 4});
  const std::weak_ptr<Numbers> watch = memory;
  Tensor last = standard().wrap(&memory->back(), {2, 2}, {-1, -2}, memory);
  CHECK(last.bytes() == &memory->back());
  CHECK_VALUES(last, {4, 2, 3, 1});
  memory.reset();
  last = last.view({}, {});
  CHECK_FALSE(watch.expired());
  last = {};
  CHECK(watch.expired());
  CHECK_REFUSED(argument, "null", standard().wrap(static_cast<float*>(nullptr), {1}));
}

TEST_CASE("a tensor stays readable after its registry, but runs no op") {
  const Tensor orphan = tl::Registry::with_standard_ops().full({50000}, 2).view({25000}, {2});
  CHECK(orphan.to_vector<float>().back() == 2);
  CHECK_REFUSED(argument, "registry has been destroyed", orphan + 1);
}

TEST_CASE("tensors print as NumPy's do, with their dtype") {
  CHECK(fmt::format("{}", floats({0.1F, -2, 1e20F})) ==
        "tensor([  0.1,  -2.0, 1e+20], dtype=float32)");
  CHECK(to_string(doubles({1, 2, 3, nan}, {2, 2})) ==
        "tensor([[1.0, 2.0],\n        [3.0, nan]], dtype=float64)");
  CHECK(to_string(standard().scalar(true)) == "tensor(true, dtype=bool)");
  CHECK(to_string(standard().scalar<std::int8_t>(65)) == "tensor(65, dtype=int8)");
  CHECK(to_string(standard().full({}, 0.1, DType::float16)) == "tensor(0.1, dtype=float16)");
  CHECK(to_string(standard().scalar(Complex(1, -inf))) == "tensor(1.0-infj, dtype=complex128)");
  CHECK((std::ostringstream() << standard().zeros({0, 3})).str() ==
        "tensor([], shape=(0, 3), dtype=float32)");
  std::vector<int> many(1001);
  std::iota(many.begin(), many.end(), 0);
  CHECK(to_string(standard().tensor(many)) ==
        "tensor([   0,    1,    2, ...,  998,  999, 1000], shape=(1001,), dtype=int32)");
}

}  // namespace
}  // namespace test
