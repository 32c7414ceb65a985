// The elementwise engine's short ways give what its long way does.

#include <cmath>
#include <tl/convert.hpp>

#include "support.hpp"

namespace test {
namespace {

TEST_CASE("operands that repeat or are transposed reach every tile, fused or not") {
  for (const std::int64_t columns : {3, 48, 100, 1024, 2500}) {
    const std::int64_t rows = 70000 / columns;
    const Tensor x = counting({rows, columns});
    const Tensor row = counting({columns});
    const Tensor column = counting({rows, 1});
    const Tensor turned = tl::transpose(counting({columns, rows}));
    Numbers want;
    for (std::int64_t i = 0; i < rows; ++i) {
      for (std::int64_t j = 0; j < columns; ++j) {
        want.push_back(static_cast<double>((i * columns + j + j) * i + j * rows + i));
      }
    }
    const auto function = [&] { return (x + row) * column + turned; };
    CHECK_VALUES(function(), want);
    CHECK_VALUES(tl::fuse(function)(), want);
    CHECK(same_bits(tl::fuse([&] { return tl::sum(function(), 0); })(), tl::sum(function(), 0)));
  }
}

TEST_CASE_TEMPLATE("vector conversions from float32 agree with convert_element", To, tl::Float16,
                   tl::BFloat16, std::int8_t, std::uint16_t, std::int32_t, std::uint32_t,
                   std::int64_t) {
  std::vector<float> given;
  for (std::uint32_t high = 0; high < 1 << 16;
       ++high) {  // with each half type's ties, and beside them
    for (const std::uint32_t low : {0x0000, 0x0fff, 0x1000, 0x3000, 0x8000, 0x8001}) {
      given.push_back(std::bit_cast<float>(high << 16 | low));
    }
  }
  given.push_back(-1.5);  // a tail
  const Tensor converted = tl::cast(floats(given), tl::dtype_of<To>);
  const std::vector<To> got = converted.to_vector<To>();
  const std::vector<float> back = tl::cast(converted, DType::float32).to_vector<float>();
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const To want = tl::convert_element<To>(given[i]);
    const auto widened = tl::convert_element<float>(want);
    const bool is_right = std::isnan(widened) ? std::isnan(back[i])
                                              : got[i] == want && back[i] == widened &&
                                                    std::signbit(back[i]) == std::signbit(widened);
    wrong += is_right ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("a name means the newest op, however often it was looked up") {
  const auto constant = [](double number) {
    return std::make_unique<tl::BinaryCustomOp>(
        "pick", [=](auto, auto) { return number; },
        [](auto, auto, auto g) { return std::pair{g, g}; });
  };
  for (const double first : {1, 2}) {  // the second registry may have the first one's address
    tl::Registry registry;
    const Tensor x = registry.ones({1});
    registry.add(constant(first));
    CHECK(registry.call("pick", {x, x}).item<float>() == first);
    registry.replace(constant(3));
    CHECK(registry.call("pick", {x, x}).item<float>() == 3);
  }
}

}  // namespace
}  // namespace test
