#include "array.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tl/convert.hpp"
#include "tl/print.hpp"

namespace tl::host::checks {
namespace {

double closeness_of(DType dtype) {
  if (dtypes::halves.contains(dtype)) return 2e-2;
  return dtype == DType::float32 || dtype == DType::complex64 ? 1e-4 : 1e-10;
}

std::string difference_of(const Array& got, const Array& want, Match match) {
  if (got.dtype != want.dtype || got.shape != want.shape) {
    return fmt::format("{} is {} {}, and not {} {}", got.name, got.dtype, Dims(got.shape),
                       want.dtype, Dims(want.shape));
  }
  if (got.bytes == want.bytes) return "";
  const std::vector<Number> ours = got.numbers();
  const std::vector<Number> theirs = want.numbers();
  // A result near zero is often a difference of terms of about this size.
  const double typical = std::max(median_size(theirs), 0.1);
  const std::size_t size = size_of(got.dtype);
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (std::memcmp(&got.bytes[i * size], &want.bytes[i * size], size) == 0) continue;
    if (std::isnan(std::abs(ours[i])) && std::isnan(std::abs(theirs[i]))) continue;
    const double allowed = closeness_of(got.dtype) * (std::abs(theirs[i]) + typical);
    if (match == Match::close && dtypes::inexact.contains(got.dtype) &&
        (ours[i] == theirs[i] ||
         (std::isfinite(allowed) && std::abs(ours[i] - theirs[i]) <= allowed))) {
      continue;
    }
    return fmt::format("{} is {}, and not {}", got.element_name(i), got.element_text(i),
                       want.element_text(i));
  }
  return "";
}

}  // namespace

Array Array::of(std::string name, const Tensor& tensor) {
  const Tensor dense = tensor.readable().contiguous();
  const auto* first = static_cast<const std::byte*>(dense.bytes());
  return {std::move(name),
          tensor.dtype(),
          tensor.shape(),
          {first, first + dense.numel() * size_of(dense.dtype())}};
}

Array Array::of(std::string name, DType dtype, Shape shape, const std::vector<Number>& numbers) {
  Array array{std::move(name), dtype, std::move(shape),
              std::vector<std::byte>(numbers.size() * size_of(dtype))};
  visit(dtype, [&]<class T> {
    std::transform(numbers.begin(), numbers.end(), reinterpret_cast<T*>(array.bytes.data()),
                   convert_element<T, Number>);
  });
  return array;
}

std::vector<Number> Array::numbers() const {
  std::vector<Number> list(bytes.size() / size_of(dtype));
  // An unwritten bool may be any byte.
  visit(dtype == DType::boolean ? DType::uint8 : dtype, [&]<class T> {
    const auto* first = reinterpret_cast<const T*>(bytes.data());
    std::transform(first, first + list.size(), list.begin(), convert_element<Number, T>);
  });
  return list;
}

bool Array::is_finite() const {
  return std::ranges::all_of(numbers(), [](Number z) { return std::isfinite(std::abs(z)); });
}

std::string Array::element_name(std::size_t position) const {
  Shape index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
    index[axis] = position % shape[axis];
  return shape.empty() ? name : fmt::format("{}[{}]", name, fmt::join(index, ", "));
}

std::string Array::element_text(std::size_t position) const {
  const Number z = numbers()[position];
  const int digits = size_of(dtype) / (dtypes::complexes.contains(dtype) ? 2 : 1) == 8 ? 17 : 10;
  return fmt::format("{:.{}g}", z.real(), digits) +
         (dtypes::complexes.contains(dtype) ? fmt::format("{:+.{}g}j", z.imag(), digits) : "");
}

Array Array::element_at(Dims whole, std::size_t position) const {
  auto first = bytes.begin();
  std::int64_t stride = size_of(dtype);
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    const std::int64_t extent = shape[shape.size() - back];
    first += static_cast<std::int64_t>(position) % extent * stride;
    stride *= extent;
    position /= whole[whole.size() - back];
  }
  return {name, dtype, {}, {first, first + size_of(dtype)}};
}

Tensor Array::in(const Registry& registry) const {
  MutableTensor tensor = registry.uninitialized(shape, dtype);
  std::copy(bytes.begin(), bytes.end(), static_cast<std::byte*>(tensor.mutable_bytes()));
  return tensor;
}

Tensor Array::scattered_in(const Registry& registry) const {
  if (bytes.empty()) return in(registry);
  Shape strides(shape.size());
  std::int64_t span = 2;
  for (std::size_t axis = 0; axis < shape.size(); span *= shape[axis++]) strides[axis] = span;
  std::int64_t offset = 1;
  if (!shape.empty()) {
    offset += (shape.back() - 1) * strides.back();
    strides.back() = -strides.back();
  }
  MutableTensor view(registry.zeros({span}, dtype).view(shape, strides, offset));
  view.copy_from(in(registry));
  return view;
}

double median_size(const std::vector<Number>& numbers) {
  std::vector<double> sizes;
  for (const Number z : numbers) {
    if (std::isfinite(std::abs(z))) sizes.push_back(std::abs(z));
  }
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::nth_element(sizes.begin(), middle, sizes.end());
  return sizes.empty() ? 0 : *middle;
}

std::string first_difference(const Arrays& got, const Arrays& want, Match match) {
  if (got.size() != want.size()) return "the outputs' dtypes differ";
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (std::string difference = difference_of(got[i], want[i], match); !difference.empty())
      return difference;
  }
  return "";
}

}  // namespace tl::host::checks
