#pragma once

#include <tl/custom_op.hpp>

#include "bundles.hpp"

namespace activations {

/// e^(x - top). Rounding x - top would cost up to 64 ULP, so multiples of log(2) come off x first.
template <class Vec>
class ExpBelow {
  using Parts = tl::math::ExpParts<Vec>;
  static constexpr auto ln2 = Parts::C::ln2;
  static constexpr double limit = tl::math::exp_limit<Vec>;

 public:
  // Far from 0, x - top is exact wherever it matters.
  explicit ExpBelow(Vec top)
      : shift_(select(abs(top) < 2 * limit, 0, top)),
        top_(top - shift_),
        lowest_(top_ - limit),
        high_(round(top_ * 0x1p10) * 0x1p-10),
        low_(top_ - high_) {}

  Vec operator()(Vec x) const {
    x = at_least(x - shift_, lowest_);
    const Vec n = tl::math::nearest_multiple(x - top_, std::numbers::log2e);
    return Parts{n, (x - mul_add(n, ln2[0], high_)) - mul_add(n, ln2[1], low_)}.value();
  }

 private:
  Vec shift_, top_, lowest_;
  Vec high_, low_;  // of top_, such that adding multiples of ln2[0] to the first is exact
};

/// The row's sum of `term(i) * scale`, and that scale: 1, unless the sum would overflow.
auto scaled_row_sum(auto line, const auto& term) {
  decltype(line[0]) scale = 1;
  const auto add_up = [&] {
    return row_sum(line, [=](std::int64_t i) { return term(i) * scale; });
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
    const auto fill_line = [](auto y, auto x) { Kernel::forward_line(x, y); };
    const tl::Tensor y =
        fill(out[0], context, -tl::math::infinity<double>, fill_line, arranged(in[0], context));
    // Before any rounding to a half type, which would cost log_softmax's gradient its digits.
    if (context.requires_grad()) context.save_for_backward("result", y);
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    const tl::MutableTensor gradient = tl::empty_like(in[0]);
    const auto fill_line = [](auto dx, auto g, auto y) { Kernel::backward_line(g, y, dx); };
    fill(gradient, context, 0, fill_line, arranged(upstream[0], context),
         context.get_saved("result"));
    return {gradient};
  }

 private:
  static std::int64_t axis_of(const tl::Tensor& x, const tl::OpContext& context) {
    return tl::resolve_axis(context.attribute<std::int64_t>("axis"), x.ndim());
  }

  /// The elements after the axis, if they are enough to fill vectors. If 1, the axis is moved last.
  static std::int64_t inner_count(const tl::Tensor& x, const tl::OpContext& context) {
    const std::int64_t count = tl::element_count(x.shape().subspan(axis_of(x, context) + 1));
    return count >= 32 ? count : 1;
  }

  static tl::Tensor in_order(const tl::Tensor& x, const tl::OpContext& context) {
    return inner_count(x, context) > 1 ? x : tl::view_with_last_axis(x, axis_of(x, context));
  }

  static bool is_ready(const tl::Tensor& x) {
    return x.is_contiguous() && !tl::dtypes::halves.contains(x.dtype());
  }

  /// Contiguous in that order, and in the dtype of the arithmetic.
  static tl::Tensor arranged(const tl::Tensor& x, const tl::OpContext& context) {
    const tl::Tensor view = in_order(x, context);
    return is_ready(view) ? view : tl::copy_as(view, tl::compute_dtype(x.dtype()));
  }

  /// Takes arranged inputs, and returns the result as `arranged` would give it.
  static tl::Tensor fill(const tl::Tensor& result, const tl::OpContext& context, double padding,
                         auto fill_line, const auto&... inputs) {
    const tl::MutableTensor target(in_order(result, context));
    const tl::DType dtype = tl::compute_dtype(target.dtype());
    tl::MutableTensor filled =
        is_ready(target) ? target : tl::empty_like(target, target.shape(), dtype);
    if (filled.numel() == 0) return filled;
    const std::int64_t length = result.shape(axis_of(result, context));
    const std::int64_t inner = inner_count(result, context);
    tl::visit<tl::DType::float32 | tl::DType::float64>(dtype, [&]<class T> {
      const Bundles<T> bundles(filled.numel() / length / inner, length, inner);
      const auto task = [&](std::int64_t begin, std::int64_t end) {
        fill_bundles(bundles, begin, end, fill_line, Window<T>(bundles, filled),
                     Window<T>(bundles, inputs, static_cast<T>(padding))...);
      };
      const std::int64_t grain = 1 + tl::parallel_grain / 4 / length / bundles.most_rows;
      tl::parallel_for(filled.host(), bundles.count(), grain, task);
    });
    if (!is_ready(target)) target.copy_from(filled);
    return filled;
  }

  template <class T>
  static void fill_bundles(const Bundles<T>& bundles, std::int64_t begin, std::int64_t end,
                           auto fill_line, Window<T> output, auto... inputs) {
    for (; begin < end; ++begin) {
      const auto bundle = bundles[begin];
      (inputs.read(bundle), ...);
      for (std::int64_t row = 0; row < bundle.rows; row += bundles.width) {
        fill_line(output.line(bundle, row), inputs.line(bundle, row)...);
      }
      output.write(bundle);
    }
  }
};

struct Softmax : AlongAxis<Softmax> {
  static constexpr const char* summary = "e^x / sum(e^x) along the axis";
  std::string name() const override { return "softmax"; }

  [[gnu::flatten]] static void forward_line(auto x, auto y) {
    const auto term = [x, exp = ExpBelow(row_max(x))](std::int64_t i) { return exp(x[i]); };
    const auto keep = [=](std::int64_t i, auto e) {
      y.set(i, e);
      x.prefetch_next(i);
      y.prefetch_next(i);
    };
    const auto scale = 1 / row_sum(x, term, keep);
    for (std::int64_t i = 0; i < y.size(); ++i) y.set(i, y[i] * scale);
  }

  static void backward_line(auto g, auto y, auto dx) {
    const auto [mean, scale] = scaled_row_sum(g, [=](std::int64_t i) { return g[i] * y[i]; });
    const auto unscale = 1 / scale;
    for (std::int64_t i = 0; i < y.size(); ++i) {
      dx.set(i, (y[i] * (g[i] * scale) - y[i] * mean) * unscale);  // g - mean could overflow
    }
  }
};

struct LogSoftmax : AlongAxis<LogSoftmax> {
  static constexpr const char* summary = "x - log(sum(e^x)) along the axis";
  std::string name() const override { return "log_softmax"; }

  static void forward_line(auto x, auto y) {
    const auto top = row_max(x);
    // The maximum's own term, 1, is kept apart so that it does not swallow the small ones.
    const auto ties = row_sum(x, [=](std::int64_t i) { return select(x[i] == top, 1, 0); });
    // An infinite top is not at a distance of 0 from itself, and so makes the row NaN.
    const auto rest = row_sum(x, [=, exp = ExpBelow(top)](std::int64_t i) {
      return select(x[i] - top == 0, 0, exp(x[i]));
    });
    const auto log_sum = log1p(ties - 1 + rest);
    for (std::int64_t i = 0; i < x.size(); ++i) y.set(i, (x[i] - top) - log_sum);
  }

  static void backward_line(auto g, auto y, auto dx) {
    const auto [sum, scale] = scaled_row_sum(g, [=](std::int64_t i) { return g[i]; });
    const auto unscale = 1 / scale;
    for (std::int64_t i = 0; i < y.size(); ++i)
      dx.set(i, (g[i] * scale - decay(y[i]) * sum) * unscale);
  }
};

}  // namespace activations
