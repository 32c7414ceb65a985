#pragma once

#include <tl/custom_op.hpp>

#include "lines.hpp"

namespace activations {

/// e^(x - top), with what the subtraction rounds away put back: it is worth up to 64 ULP.
template <class Vec>
[[gnu::always_inline]] inline Vec exp_below(Vec x, Vec top) {
  const Vec difference = x - top;
  const Vec x_as_used = difference + top;
  const Vec lost = (x - x_as_used) + ((x_as_used - difference) - top);
  const Vec e = decay(difference);
  return select(e > 0, mul_add(e, lost, e), e);
}

/// The row's sum of `term(i) * scale`, and that scale: 1, unless the sum would overflow.
auto scaled_row_sum(const auto& line, const auto& term) {
  decltype(line[0]) scale = 1;
  const auto add_up = [&] {
    return row_sum(line, [&](std::int64_t i) { return term(i) * scale; });
  };
  const auto plain = add_up();
  scale = select(isfinite(plain), scale, 0x1p-64);
  return std::pair{select_rarely(!isfinite(plain), add_up, plain), scale};
}

/// What softmax and log_softmax share. `Kernel` has a `forward_line` and a `backward_line`.
template <class Kernel>
class AlongAxis : public tl::CustomOp {
  friend Kernel;
  AlongAxis() = default;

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
    const tl::Tensor y = fill_rows(
        out[0], context, [&]<template <class> class Line, class T>(Line<T>& line, Rows at) {
          Kernel::forward_line(at.of<Line, T>(x, -tl::math::infinity<T>), line);
        });
    // Before any rounding to a half type, which would cost log_softmax's gradient its digits.
    if (context.requires_grad()) context.save_for_backward("rows", y);
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    const tl::Tensor g = as_rows(upstream[0], context);
    const tl::Tensor y = context.get_saved("rows");
    const tl::MutableTensor gradient = tl::empty_like(in[0]);
    fill_rows(gradient, context, [&]<template <class> class Line, class T>(Line<T>& line, Rows at) {
      Kernel::backward_line(at.of<Line, T>(g), at.of<Line, T>(y), line);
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
                              auto fill_line) {
    const tl::MutableTensor target(axis_last(result, context));
    tl::MutableTensor rows = is_ready(target) ? target
                                              : tl::empty_like(target, target.shape(),
                                                               tl::compute_dtype(target.dtype()));
    if (rows.numel() == 0) return rows;
    tl::visit<tl::DType::float32 | tl::DType::float64>(rows.dtype(), [&]<class T> {
      if (rows.shape(-1) <= longest_panel) return fill_lines<Panel<T>>(rows, fill_line);
      fill_lines<Row<T>>(rows, fill_line);
    });
    if (!is_ready(target)) target.copy_from(rows);
    return rows;
  }

  template <class Line>
  static void fill_lines(const tl::MutableTensor& rows, auto fill_line) {
    const std::int64_t length = rows.shape(-1);
    auto* first = rows.mutable_span<typename Line::Number>().data();
    tl::parallel_for(rows.host(), rows.numel() / length, 1 + tl::parallel_grain / 4 / length,
                     [&](std::int64_t begin, std::int64_t end) {
                       for (; begin < end; begin += Line::rows_at_once) {
                         const Rows at{begin * length, length,
                                       std::min(Line::rows_at_once, end - begin)};
                         Line line(first + at.offset, length, at.count);
                         fill_line(line, at);
                       }
                     });
  }
};

struct Softmax : AlongAxis<Softmax> {
  static constexpr const char* summary = "e^x / sum(e^x) along the axis";
  std::string name() const override { return "softmax"; }

  static void forward_line(const auto& x, auto& y) {
    const auto top = row_max(x);
    const auto scale = 1 / row_sum(x, [&](std::int64_t i) {
                         const auto e = exp_below(x[i], top);
                         y.set(i, e);
                         return e;
                       });
    for (std::int64_t i = 0; i < y.size(); ++i) y.set(i, y[i] * scale);
  }

  static void backward_line(const auto& g, const auto& y, auto& dx) {
    const auto [mean, scale] = scaled_row_sum(g, [&](std::int64_t i) { return g[i] * y[i]; });
    const auto unscale = 1 / scale;
    for (std::int64_t i = 0; i < y.size(); ++i) {
      dx.set(i, (y[i] * (g[i] * scale) - y[i] * mean) * unscale);  // g - mean could overflow
    }
  }
};

struct LogSoftmax : AlongAxis<LogSoftmax> {
  static constexpr const char* summary = "x - log(sum(e^x)) along the axis";
  std::string name() const override { return "log_softmax"; }

  static void forward_line(const auto& x, auto& y) {
    const auto top = row_max(x);
    // The maximum's own term, 1, is kept apart so that it does not swallow the small ones.
    const auto ties = row_sum(x, [&](std::int64_t i) { return select(x[i] == top, 1, 0); });
    // An infinite top is not at a distance of 0 from itself, and so makes the row NaN.
    const auto rest = row_sum(
        x, [&](std::int64_t i) { return select(x[i] - top == 0, 0, exp_below(x[i], top)); });
    const auto log_sum = log1p(ties - 1 + rest);
    for (std::int64_t i = 0; i < x.size(); ++i) y.set(i, (x[i] - top) - log_sum);
  }

  static void backward_line(const auto& g, const auto& y, auto& dx) {
    const auto [sum, scale] = scaled_row_sum(g, [&](std::int64_t i) { return g[i]; });
    const auto unscale = 1 / scale;
    for (std::int64_t i = 0; i < y.size(); ++i)
      dx.set(i, (g[i] * scale - decay(y[i]) * sum) * unscale);
  }
};

}  // namespace activations
