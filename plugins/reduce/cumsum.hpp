#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <tl/custom_op.hpp>
#include <tl/ops.hpp>
#include <tl/reduction.hpp>

namespace reduce {

/// A sum that is read after each term. A narrow float is summed in float64.
template <class T>
struct RunningSum {
  tl::Accumulator<T> total{};

  T add(T term) {
    total += tl::convert_element<tl::Accumulator<T>>(term);
    return tl::convert_element<T>(total);
  }
};

/// There is no wider type, so it keeps what each addition rounded away (Knuth's TwoSum).
template <>
struct RunningSum<double> {
  double total = 0;
  double error = 0;

  double add(double term) {
    const double before = std::exchange(total, total + term);
    const double added = total - before;
    error += (before - (total - added)) + (term - added);
    return std::isfinite(error) ? total + error : total;
  }
};

template <>
struct RunningSum<std::complex<double>> {
  RunningSum<double> real;
  RunningSum<double> imag;

  std::complex<double> add(std::complex<double> term) {
    return {real.add(term.real()), imag.add(term.imag())};
  }
};

struct Cumsum : tl::CustomOp {
  std::string name() const override { return "cumsum"; }

  void declare(tl::OpSchema& schema) const override {
    schema.summary = "the running sums along the axis, or of the flattened tensor";
    schema.dtypes = tl::dtypes::numbers;
    schema.devices = {"cpu", "any"};
    schema.inputs[0].read_by_backward = false;
    schema.attributes = {tl::AttributeSchema::optional("axis", tl::ValueType::integer)};
    schema.samples = {{.shapes = {{2, 3, 4}}, .attributes = {{"axis", 1}}}};
    schema.portable_backward = true;
    schema.calls = {"binary"};
  }

  tl::Shape infer_output_shape(const tl::Tensors& in, const tl::OpContext& context) const override {
    const tl::Shape lines = as_lines(in[0].shape(), context);
    return context.has_attribute("axis") ? tl::Shape(in[0].shape()) : tl::Shape{lines[1]};
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const override {
    if (in[0].numel() == 0) return;
    const tl::Shape lines = as_lines(in[0].shape(), context);
    const tl::Tensor x = in[0].view(lines, tl::row_major_strides(lines));
    const tl::MutableTensor sums(out[0].view(lines, x.strides()));
    if (x.is_on_cpu()) {
      tl::visit<tl::dtypes::unsigned_integers | tl::dtypes::inexact>(
          tl::wrapping_dtype(x.dtype()), [&]<class T> { scan_in_order<T>(x, sums); });
    } else if (tl::dtypes::halves.contains(x.dtype())) {
      const tl::MutableTensor wide = tl::empty_like(x, lines, tl::DType::float32);
      scan_by_pairs(tl::copy_as(x, wide.dtype()), wide);
      sums.copy_from(wide);
    } else {
      scan_by_pairs(x, sums);
    }
  }

  /// Each element counts in its own sum and in all the later ones.
  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    if (in[0].numel() == 0) return {tl::zeros_like(in[0])};
    const tl::Shape lines = as_lines(in[0].shape(), context);
    const auto reversed = [&](const tl::Tensor& dense) {
      return dense.view(lines, {lines[1] * lines[2], -lines[2], 1}, (lines[1] - 1) * lines[2]);
    };
    const tl::Tensor sums = reversed(tl::cumsum(reversed(upstream[0].contiguous()), 1));
    return {sums.contiguous().view(in[0].shape(), tl::row_major_strides(in[0].shape()))};
  }

 private:
  /// The extents before the axis, along it and after it.
  static tl::Shape as_lines(tl::Dims shape, const tl::OpContext& context) {
    if (!context.has_attribute("axis")) return {1, tl::element_count(shape), 1};
    const std::size_t axis =
        tl::resolve_axis(context.attribute<std::int64_t>("axis"), shape.rank());
    return {tl::element_count(shape.first(axis)), shape[axis],
            tl::element_count(shape.subspan(axis + 1))};
  }

  /// A task takes a band of neighbouring lines, so that it reads memory in order.
  template <class T>
  static void scan_in_order(const tl::Tensor& x, const tl::MutableTensor& sums) {
    constexpr std::int64_t band = 256;
    const std::int64_t length = x.shape(1);
    const std::int64_t inner = x.shape(2);
    const std::int64_t bands = tl::divide_up(inner, band);
    const auto* terms = static_cast<const T*>(x.bytes());
    auto* results = static_cast<T*>(sums.mutable_bytes());
    const auto scan_bands = [=](std::int64_t task, std::int64_t end) {
      std::array<RunningSum<T>, band> running;
      for (; task < end; ++task) {
        const std::int64_t column = task % bands * band;
        const std::int64_t width = std::min(band, inner - column);
        const std::int64_t first = task / bands * length * inner + column;
        if (inner == 1) {  // so that the one sum stays in a register
          RunningSum<T> only;
          for (std::int64_t i = first; i < first + length; ++i) results[i] = only.add(terms[i]);
          continue;
        }
        std::fill_n(running.begin(), width, RunningSum<T>());
        for (std::int64_t row = first; row < first + length * inner; row += inner) {
          for (std::int64_t i = 0; i < width; ++i)
            results[row + i] = running[i].add(terms[row + i]);
        }
      }
    };
    tl::parallel_for(x.host(), x.shape(0) * bands,
                     tl::divide_up(tl::parallel_grain, length * std::min(band, inner)), scan_bands);
  }

  /// A Brent-Kung scan, which needs only additions and copies of a device. The running sums of
  /// the pairs are the results at the odd positions, and each even position adds one more term.
  static void scan_by_pairs(const tl::Tensor& x, const tl::MutableTensor& sums) {
    const auto every_other = [](const tl::Tensor& lines, std::int64_t first, std::int64_t count) {
      const tl::Dims steps = lines.strides();
      return tl::MutableTensor(lines.view({lines.shape(0), count, lines.shape(2)},
                                          {steps[0], 2 * steps[1], steps[2]}, first * steps[1]));
    };
    const std::int64_t odd = x.shape(1) / 2;
    const std::int64_t even = (x.shape(1) - 1) / 2;
    every_other(sums, 0, 1).copy_from(every_other(x, 0, 1));
    if (odd == 0) return;
    scan_by_pairs(every_other(x, 0, odd) + every_other(x, 1, odd), every_other(sums, 1, odd));
    if (even == 0) return;
    every_other(sums, 2, even).copy_from(every_other(sums, 1, even) + every_other(x, 2, even));
  }
};

}  // namespace reduce
