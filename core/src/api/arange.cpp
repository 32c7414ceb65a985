#include <cmath>
#include <complex>

#include "dispatch/call.hpp"
#include "engine/builtins.hpp"
#include "tensor/conversion.hpp"
#include "tl/print.hpp"
#include "tl/registry.hpp"

namespace tl {
namespace {

constexpr std::uint64_t longest_range = std::uint64_t{1} << 57;

/// The usual message advises a cast, but here there is no tensor to cast.
void store_exactly(const Scalar& number, DType dtype, void* to) try {
  core::store_number(number.abi(), dtype, core::Fit::required, to);
} catch (const Error& error) {
  fail(error.kind(), "the number ", Value::from_abi(number.abi()), " does not fit ", dtype);
}

template <class T>
T number_as(const Scalar& number) {
  T value{};
  store_exactly(number, dtype_of<T>, &value);
  return value;
}

/// Rounded up, and in unsigned numbers because the distance may not fit a signed one.
std::uint64_t count_steps(std::int64_t start, std::int64_t stop, std::int64_t step) {
  if (step > 0 ? stop <= start : stop >= start) return 0;
  const std::uint64_t distance = static_cast<std::uint64_t>(stop) - start;
  const auto stride = static_cast<std::uint64_t>(step);
  return step > 0 ? (distance - 1) / stride + 1 : (-distance - 1) / -stride + 1;
}

std::uint64_t count_steps(double start, double stop, double step) {
  if (!std::isfinite(start) || !std::isfinite(stop) || !std::isfinite(step)) {
    fail(ErrorKind::argument, "start, stop and step must be finite");
  }
  const double count = std::ceil((stop - start) / step);
  if (count == 0 && (step > 0 ? start < stop : start > stop)) return 1;  // the quotient underflowed
  return static_cast<std::uint64_t>(std::clamp(count, 0.0, 2.0 * longest_range));
}

/// Computed in T, and rounded to the dtype once.
template <class T>
Tensor progression(const Registry& registry, T start, T stop, T step, DType dtype) {
  if (step == 0) fail(ErrorKind::argument, "the step is 0");
  const std::uint64_t count = count_steps(start, stop, step);
  if (count > longest_range) fail(ErrorKind::shape, "the range has too many elements");
  const auto at = [&](std::uint64_t i) { return static_cast<T>(start + i * step); };
  if (count > 0) {
    std::complex<double> unused;
    for (const T end : {start, at(count - 1)}) store_exactly(end, dtype, &unused);
  }
  const MutableTensor result =
      registry.uninitialized({static_cast<std::int64_t>(count)}, dtype_of<T>);
  for (std::uint64_t i = 0; T & element : result.mutable_span<T>()) element = at(i++);
  return dtype == dtype_of<T> ? Tensor(result) : converted(core::current_executor(), result, dtype);
}

}  // namespace

Tensor Registry::arange(Scalar start, Scalar stop, Scalar step, std::optional<DType> dtype) const
    try {
  const auto is_integer = [](const Scalar& number) { return number.abi().type < TL_VALUE_FLOAT; };
  const bool all_integers = is_integer(start) && is_integer(stop) && is_integer(step);
  const DType chosen = dtype.value_or(all_integers ? DType::int64 : DType::float32);
  for (const Scalar& number : {start, stop, step}) {
    const tl_value& raw = number.abi();
    if (raw.type == TL_VALUE_FLOAT && !dtypes::inexact.contains(chosen) &&
        raw.as.real != std::trunc(raw.as.real)) {
      fail(ErrorKind::dtype, "a range of ", chosen, " needs whole numbers; got ",
           Value::from_abi(raw));
    }
  }
  const auto compute_in = [&]<class T>(T /*zero*/) {
    return progression(*this, number_as<T>(start), number_as<T>(stop), number_as<T>(step), chosen);
  };
  return all_integers || !dtypes::inexact.contains(chosen) ? compute_in(std::int64_t{0})
                                                           : compute_in(0.0);
} catch (const Error& error) {
  core::rethrow_naming("arange", error);
}

}  // namespace tl
