#include <algorithm>
#include <cmath>

#include "support.hpp"

namespace test {
namespace {

/// log_softmax of one row, in long double.
std::vector<long double> exact_logs(const Numbers& x) {
  const auto top = std::max_element(x.begin(), x.end());
  long double others = 0;
  for (const double& each : x)
    others += &each == &*top ? 0 : std::exp(static_cast<long double>(each) - *top);
  std::vector<long double> logs(x.begin(), x.end());
  for (long double& each : logs) each = each - *top - std::log1p(others);
  return logs;
}

TEST_CASE("softmax and log_softmax keep their relative accuracy, in rows of any length") {
  std::mt19937 random(5);
  for (const auto& [dtype, epsilon] :
       {std::pair{DType::float32, 0x1p-23}, {DType::float64, 0x1p-52}}) {
    for (const std::int64_t length : {1, 2, 7, 16, 48, 49, 64, 1000, 20001}) {
      CAPTURE(length);
      const Tensor x = random_tensor(random, {3, length}, dtype, -30, 30);
      Numbers logs;
      Numbers shares;
      for (const Tensor& row : tl::unstack(x)) {
        for (const long double log : exact_logs(values(row))) {
          logs.push_back(static_cast<double>(log));
          shares.push_back(static_cast<double>(std::exp(log)));
        }
      }
      CHECK_VALUES(tl::softmax(x), shares, 4 * epsilon);
      CHECK_VALUES(tl::log_softmax(x), logs, 4 * epsilon);
      CHECK(
          same_bits(tl::transpose(tl::softmax(tl::transpose(x).contiguous(), 0)), tl::softmax(x)));
    }
  }
}

TEST_CASE("softmax at the extremes") {
  // The padding sends the same values through the kernel for long rows.
  for (const std::int64_t padding : {0, 100}) {
    const auto on = [&](const char* op, const std::vector<float>& row) {
      const Tensor padded = tl::pad(floats(row), {.low = {padding}, .high = {0}}, -inf);
      return tl::slice(tl::call(op, {padded}), {.starts = {padding}, .limits = {padded.numel()}});
    };
    const float infinity = std::numeric_limits<float>::infinity();
    CHECK_VALUES(on("softmax", {3e38F, -3e38F, 3e38F}), {0.5, 0, 0.5});
    CHECK_VALUES(on("softmax", {-infinity, -3e38F}), {0, 1});
    CHECK_VALUES(on("log_softmax", {-infinity, 1, -1e30F}), {-inf, 0, -1e30F});
    for (const char* op : {"softmax", "log_softmax"}) {
      CHECK_VALUES(on(op, {1, std::nanf("")}), {nan, nan});
      CHECK_VALUES(on(op, {infinity, 1}), {nan, nan});
      CHECK_VALUES(on(op, {-infinity, -infinity}), {nan, nan});
    }
  }
  const Tensor x = floats({0, 200});
  CHECK_VALUES(standard().backward("softmax", floats({3e38F, -3e38F}), {x})[0], {0, 0});
  CHECK_VALUES(standard().backward("log_softmax", floats({1, 0}), {x})[0], {1, -1});
  CHECK_VALUES(standard().backward("log_softmax", doubles({0, 1}), {doubles({-inf, 1})})[0],
               {0, 0});
  for (const std::int64_t length : {2, 10, 100}) {
    const Tensor largest = standard().full({length}, std::numeric_limits<float>::max());
    for (const char* op : {"softmax", "log_softmax"}) {
      const Tensor gradient = standard().backward(op, largest, {tl::zeros_like(largest)})[0];
      CHECK(tl::max(tl::abs(gradient / largest)).item<float>() < 1e-6);
    }
  }
  CHECK_REFUSED(axis, "[softmax] axis 1", tl::softmax(x, 1));
}

TEST_CASE("a half type's log_softmax gradient comes from the unrounded result") {
  const Tensor x = tl::cast(floats({0, -9.03125, -0.25}), DType::bfloat16);
  const Tensor wide = slopes("log_softmax", {tl::cast(x, DType::float32)})[0];
  CHECK(same_bits(slopes("log_softmax", {x})[0], tl::cast(wide, DType::bfloat16)));
}

}  // namespace
}  // namespace test
