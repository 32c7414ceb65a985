#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tl/custom_op.hpp>
#include <tl/math.hpp>

namespace activations {

/// A row of numbers as whole vectors, the last of them padded. T is const for an input.
template <class T>
class Row {
 public:
  using Number = std::remove_const_t<T>;
  using Vec = tl::math::Vec<Number>;

  Row(T* first, std::int64_t length, Number padding = 0)
      : first_(first), whole_(length / Vec::width), rest_(length % Vec::width) {
    tail_.fill(padding);
    if constexpr (std::is_const_v<T>)
      std::copy_n(first_ + whole_ * Vec::width, rest_, tail_.data());
  }
  ~Row() {
    if constexpr (!std::is_const_v<T>)
      std::copy_n(tail_.data(), rest_, first_ + whole_ * Vec::width);
  }
  Row(const Row&) = delete;
  Row& operator=(const Row&) = delete;

  std::int64_t size() const { return whole_ + (rest_ != 0 ? 1 : 0); }
  Vec operator[](std::int64_t i) const {
    return Vec::load(i < whole_ ? first_ + i * Vec::width : tail_.data());
  }
  void set(std::int64_t i, Vec value) {
    value.store(i < whole_ ? first_ + i * Vec::width : tail_.data());
  }

 private:
  T* first_;
  std::int64_t whole_;
  std::int64_t rest_;
  std::array<Number, Vec::width> tail_;
};

/// The pairwise sum of `term(i)` over a range that is not empty.
template <class Term>
auto sum_terms(std::int64_t begin, std::int64_t end, const Term& term) -> decltype(term(0)) {
  if (const std::int64_t middle = std::midpoint(begin, end); end - begin > 16) {
    const auto first_half = sum_terms(begin, middle, term);
    return first_half + sum_terms(middle, end, term);
  }
  auto sum = term(begin);
  while (++begin < end) sum = sum + term(begin);
  return sum;
}

template <class T>
double sum_lanes(tl::math::Vec<T> sums) {
  const auto lanes = sums.lanes();
  return std::reduce(lanes.begin(), lanes.end(), 0.0, std::plus<double>());
}

/// A NaN may be missed: it spoils the row's sum anyway.
template <class T>
T largest(const Row<const T>& x) {
  auto best = x[0];
  auto other = x[x.size() - 1];
  for (std::int64_t i = 1; i + 1 < x.size(); i += 2) {
    best = at_least(best, x[i]);
    other = at_least(other, x[i + 1]);
  }
  const auto lanes = at_least(best, other).lanes();
  return std::reduce(lanes.begin(), lanes.end(), lanes[0], [](T a, T b) { return std::max(a, b); });
}

/// e^(x - top), with what the subtraction rounds away put back: it is worth up to 50 ULP.
template <class T>
tl::math::Vec<T> exp_below(tl::math::Vec<T> x, T top) {
  const auto difference = x - top;
  const auto x_as_used = difference + top;
  const auto lost = (x - x_as_used) + ((x_as_used - difference) - top);
  const auto e = decay(difference);
  return select(e > 0, mul_add(e, lost, e), e);
}

/// What softmax and log_softmax share. `Kernel` has a `forward_row` and a `backward_row`.
template <class Kernel>
class AlongAxis : public tl::CustomOp {
 public:
  void declare(tl::OpSchema& schema) const override {
    schema.summary = Kernel::summary;
    schema.dtypes = tl::dtypes::floats;
    schema.inputs[0].read_by_backward = false;
    schema.attributes = {{"axis", -1}};
    schema.takes_strides = true;
  }

  void validate_inputs(const tl::Tensors& in, const tl::OpContext& context) const override {
    tl::resolve_axis(context.attribute<std::int64_t>("axis"), in[0].ndim());
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const override {
    const tl::Tensor x = as_rows(in[0], context);
    const tl::Tensor y =
        fill_rows(out[0], context, [&]<class T>(std::int64_t at, std::int64_t length, T* result) {
          Row<T> row(result + at, length);
          Kernel::forward_row(Row<const T>(x.data<T>() + at, length, -tl::math::infinity<T>), row);
        });
    // Before any rounding to a half type, which would cost log_softmax's gradient its digits.
    if (context.requires_grad()) context.save_for_backward("rows", y);
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    const tl::Tensor g = as_rows(upstream[0], context);
    const tl::Tensor y = context.get_saved("rows");
    const tl::MutableTensor gradient = tl::empty_like(in[0]);
    fill_rows(gradient, context, [&]<class T>(std::int64_t at, std::int64_t length, T* result) {
      Row<T> row(result + at, length);
      Kernel::backward_row(Row<const T>(g.data<T>() + at, length),
                           Row<const T>(y.data<T>() + at, length), row);
    });
    return {gradient};
  }

 private:
  static tl::Tensor axis_last(const tl::Tensor& x, const tl::OpContext& context) {
    return tl::view_with_last_axis(x, context.attribute<std::int64_t>("axis"));
  }

  static bool is_ready(const tl::Tensor& rows) {
    return rows.is_contiguous() && !tl::dtypes::halves.contains(rows.dtype());
  }

  /// Contiguous along the axis, and in the dtype of the arithmetic.
  static tl::Tensor as_rows(const tl::Tensor& x, const tl::OpContext& context) {
    const tl::Tensor rows = axis_last(x, context);
    return is_ready(rows) ? rows : tl::copy_as(rows, tl::compute_dtype(x.dtype()));
  }

  /// Returns the result as `as_rows` would give it.
  static tl::Tensor fill_rows(const tl::Tensor& result, const tl::OpContext& context,
                              auto fill_row) {
    const tl::MutableTensor target(axis_last(result, context));
    tl::MutableTensor rows = is_ready(target) ? target
                                              : tl::empty_like(target, target.shape(),
                                                               tl::compute_dtype(target.dtype()));
    if (rows.numel() == 0) return rows;
    const std::int64_t length = rows.shape(-1);
    tl::visit<tl::DType::float32 | tl::DType::float64>(rows.dtype(), [&]<class T> {
      T* first = rows.mutable_span<T>().data();
      tl::parallel_for(rows.host(), rows.numel() / length,
                       1 + tl::parallel_grain / 4 / (length + 16),
                       [&](std::int64_t begin, std::int64_t end) {
                         for (; begin < end; ++begin) fill_row(begin * length, length, first);
                       });
    });
    if (!is_ready(target)) target.copy_from(rows);
    return rows;
  }
};

struct Softmax : AlongAxis<Softmax> {
  static constexpr const char* summary = "e^x / sum(e^x) along the axis";
  std::string name() const override { return "softmax"; }

  template <class T>
  static void forward_row(const Row<const T>& x, Row<T>& y) {
    const T top = largest(x);
    const double sum = sum_lanes(sum_terms(0, x.size(), [&](std::int64_t i) {
      const auto e = exp_below(x[i], top);
      y.set(i, e);
      return e;
    }));
    const auto scale = static_cast<T>(1 / sum);
    for (std::int64_t i = 0; i < y.size(); ++i) y.set(i, y[i] * scale);
  }

  template <class T>
  static void backward_row(const Row<const T>& g, const Row<const T>& y, Row<T>& dx) {
    const auto mean = static_cast<T>(
        sum_lanes(sum_terms(0, y.size(), [&](std::int64_t i) { return g[i] * y[i]; })));
    // g - mean could overflow.
    for (std::int64_t i = 0; i < y.size(); ++i) dx.set(i, y[i] * g[i] - y[i] * mean);
  }
};

struct LogSoftmax : AlongAxis<LogSoftmax> {
  static constexpr const char* summary = "x - log(sum(e^x)) along the axis";
  std::string name() const override { return "log_softmax"; }

  /// The maximum's own term, 1, is kept apart so that it does not swallow the small ones.
  template <class T>
  struct Terms {
    tl::math::Vec<T> ones;
    tl::math::Vec<T> rest;
    Terms operator+(const Terms& other) const { return {ones + other.ones, rest + other.rest}; }
  };

  template <class T>
  static void forward_row(const Row<const T>& x, Row<T>& y) {
    const T top = largest(x);
    const auto [ones, rest] = sum_terms(0, x.size(), [&](std::int64_t i) {
      const auto is_top = x[i] - top == 0;
      return Terms<T>{select(is_top, 1, 0), select(is_top, 0, exp_below(x[i], top))};
    });
    const auto log_sum = static_cast<T>(std::log1p(sum_lanes(ones) - 1 + sum_lanes(rest)));
    for (std::int64_t i = 0; i < x.size(); ++i) y.set(i, (x[i] - top) - log_sum);
  }

  template <class T>
  static void backward_row(const Row<const T>& g, const Row<const T>& y, Row<T>& dx) {
    const auto sum =
        static_cast<T>(sum_lanes(sum_terms(0, g.size(), [&](std::int64_t i) { return g[i]; })));
    for (std::int64_t i = 0; i < y.size(); ++i) dx.set(i, g[i] - decay(y[i]) * sum);
  }
};

}  // namespace activations
