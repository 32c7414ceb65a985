#include "tl/random.hpp"

// Boost's distributions, since the standard's give other numbers with each standard library.
#include <boost/random/normal_distribution.hpp>
#include <boost/random/uniform_01.hpp>
#include <boost/random/uniform_int_distribution.hpp>
#include <cmath>
#include <random>

#include "tl/convert.hpp"
#include "tl/print.hpp"

namespace tl {
namespace {

using UniformInteger = boost::random::uniform_int_distribution<std::int64_t>;

/// Fills a float or complex tensor with `draw.operator()<Part>()`.
template <class Draw>
Tensor draw_floats(const char* name, const Tensor& model, Dims shape, DType dtype, Draw draw) {
  if (!dtypes::inexact.contains(dtype)) {
    fail(ErrorKind::dtype, "[", name, "] makes floats or complex numbers, not ", dtype);
  }
  MutableTensor result = empty_like(model, shape, dtype);
  visit<dtypes::inexact>(dtype, [&]<class T> {
    for (T& element : result.mutable_span<T>()) {
      if constexpr (ComplexElement<T>) {
        using Part = typename T::value_type;
        element = T { draw.template operator()<Part>(), draw.template operator()<Part>() };
      } else {
        element = draw.template operator()<T>();
      }
    }
  });
  return result;
}

}  // namespace

struct Random::State {
  Tensor model;  // it leads to the registry, and may outlive it
  std::mt19937_64 engine;
};

Random::Random(const Registry& registry, std::uint64_t seed)
    : state_(new State{registry.zeros({}), std::mt19937_64(seed)}) {}
Random::Random(Random&&) noexcept = default;
Random& Random::operator=(Random&&) noexcept = default;
Random::~Random() = default;

Tensor Random::uniform(Dims shape, double low, double high, DType dtype) {
  const auto refuse = [&] {
    fail(ErrorKind::argument, "[uniform] needs finite bounds with low < high in ", dtype, "; got ",
         Value(low), " and ", Value(high));
  };
  if (!(low < high)) refuse();
  return draw_floats("uniform", state_->model, shape, dtype, [&]<class T> {
    const auto rounded = [](double x) { return convert_element<double>(convert_element<T>(x)); };
    const double first = rounded(low);
    const double limit = rounded(high);
    if (!std::isfinite(first) || !std::isfinite(limit) || first == limit) refuse();
    for (;;) {  // rounding may carry a value up to the limit
      const double value =
          rounded(std::lerp(first, limit, boost::random::uniform_01<double>()(state_->engine)));
      if (value < limit) return convert_element<T>(value);
    }
  });
}

Tensor Random::normal(Dims shape, double mean, double deviation, DType dtype) {
  if (!std::isfinite(mean) || !std::isfinite(deviation) || deviation < 0) {
    fail(ErrorKind::argument, "[normal] needs a finite mean and a finite deviation of 0 or more; ",
         "got ", Value(mean), " and ", Value(deviation));
  }
  boost::random::normal_distribution<double> distribution(mean, deviation);
  return draw_floats("normal", state_->model, shape, dtype,
                     [&]<class T> { return convert_element<T>(distribution(state_->engine)); });
}

Tensor Random::integers(Dims shape, std::int64_t low, std::int64_t high) {
  if (low >= high)
    fail(ErrorKind::argument, "[integers] needs low < high; got ", low, " and ", high);
  MutableTensor result = empty_like(state_->model, shape, DType::int64);
  const UniformInteger distribution(low, high - 1);
  for (auto& element : result.mutable_span<std::int64_t>()) element = distribution(state_->engine);
  return result;
}

Tensor Random::permutation(std::int64_t count) {
  MutableTensor result = empty_like(state_->model, {count}, DType::int64);
  const auto order = result.mutable_span<std::int64_t>();
  for (std::int64_t i = 0; i < count; ++i) {
    order[i] = i;
    std::swap(order[i], order[UniformInteger(0, i)(state_->engine)]);
  }
  return result;
}

}  // namespace tl
