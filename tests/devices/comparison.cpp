#include "comparison.hpp"

#include <cmath>
#include <cstdlib>

namespace test {
namespace {

struct Precision {
  double ulp;
  double negligible;  // results below this need only be as small
};

Precision precision_of(DType dtype) {
  if (dtype == DType::float16) return {0x1p-10, 0x1p-24};
  if (dtype == DType::bfloat16) return {0x1p-7, 1e-35};
  if (dtype == DType::float32 || dtype == DType::complex64) return {0x1p-23, 1e-35};
  return {0x1p-52, 1e-300};
}

bool is_same_number(double a, double b, bool signs_count) {
  return (std::isnan(a) && std::isnan(b)) ||
         (a == b && (!signs_count || std::signbit(a) == std::signbit(b)));
}

Tensors results_of(const std::string& op, const Tensors& inputs, const tl::Attributes& attributes,
                   Tensor& upstream) {
  auto context = tl::OpContext::with_grad();
  const Tensor output = standard().execute(op, inputs, context, attributes);
  if (!tl::dtypes::inexact.contains(output.dtype()) || standard().get(op).derivative == "none")
    return {output};
  if (!upstream.defined()) {
    std::mt19937 random(5);
    upstream = whole_numbers(random, output.shape(), output.dtype());
  }
  Tensors results = standard().backward(op, upstream.to(output.device()), inputs, context);
  std::erase_if(results, [](const Tensor& gradient) { return !gradient.defined(); });
  results.insert(results.begin(), output);
  return results;
}

}  // namespace

std::string device_name() {
  const char* name = std::getenv("TL_TEST_DEVICE");
  return name != nullptr ? name : "cpu";
}

const std::vector<tl::Device>& devices() {
  static const auto list = [] {
    std::vector<tl::Device> found{standard().device(device_name())};
    for (const std::string& name : standard().available_devices()) {
      if (name.starts_with(device_name() + ":") && !name.ends_with(":0"))
        found.push_back(standard().device(name));
    }
    return found;
  }();
  return list;
}

tl::DTypes device_dtypes() {
  return device_name() == "wgpu" ? DType::boolean | DType::int32 | DType::uint32 | DType::float32
                                 : tl::dtypes::all;
}

bool is_sweep() { return std::getenv("TL_TEST_SWEEP") != nullptr; }

Tensor with_same_layout(const Tensor& x, const tl::Device& target) {
  const tl_view& view = x.handle()->view;
  const std::int64_t size = tl::size_of(x.dtype());
  const auto offset = static_cast<std::int64_t>(view.byte_offset) / size;
  const Tensor storage =
      x.view({static_cast<std::int64_t>(view.storage_bytes) / size}, {1}, -offset);
  return storage.to(target).view(x.shape(), x.strides(), offset);
}

std::string disagreement(const Tensor& got, const Tensor& want, Tolerance tolerance) {
  if (got.dtype() != want.dtype() || got.shape() != want.shape()) {
    return fmt::format("got {} {}, expected {} {}", got.dtype(), got.shape(), want.dtype(),
                       want.shape());
  }
  if (same_bits(got, want)) return "";
  if (!tl::dtypes::inexact.contains(got.dtype()))
    return fmt::format("got {}, expected {}", got, want);
  const auto ours = tl::copy_as(got.readable(), DType::complex128).to_vector<Complex>();
  const auto theirs = tl::copy_as(want, DType::complex128).to_vector<Complex>();
  const auto [ulp, negligible] = precision_of(got.dtype());
  const bool exact = tolerance.ulps == 0;
  // The half types round a float32 result, which can land on either side of a tie.
  const double ulps = tl::dtypes::halves.contains(got.dtype()) ? 1 : tolerance.ulps;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const auto finite = [](double part) { return std::isfinite(part) ? std::abs(part) : 0; };
    const double scale =
        std::max({finite(theirs[i].real()), finite(theirs[i].imag()), tolerance.of_at_least});
    const auto agree = [&](double a, double b) {
      return is_same_number(a, b, exact && tolerance.signs_zeros) ||
             (!exact && std::abs(a - b) <= ulps * ulp * scale + negligible);
    };
    if (agree(ours[i].real(), theirs[i].real()) && agree(ours[i].imag(), theirs[i].imag()))
      continue;
    return fmt::format("element {} is {}, expected {}", i, tl::Value(ours[i]),
                       tl::Value(theirs[i]));
  }
  return "";
}

void check_against_cpu(const std::string& op, const Tensors& inputs,
                       const tl::Attributes& attributes, Tolerance tolerance,
                       const tl::Device& target) {
  Tensors moved;
  for (const Tensor& input : inputs) moved.push_back(with_same_layout(input, target));
  Tensor upstream;
  const Tensors want = results_of(op, inputs, attributes, upstream);
  const Tensors got = results_of(op, moved, attributes, upstream);
  REQUIRE(got.size() == want.size());
  CAPTURE(op);
  CAPTURE(inputs[0].shape());
  CAPTURE(inputs[0].dtype());
  for (std::size_t result = 0; result < got.size(); ++result) {
    CAPTURE(result);
    CHECK(got[result].device() == target);
    CHECK_EQ(disagreement(got[result], want[result], tolerance), "");
  }
}

}  // namespace test
