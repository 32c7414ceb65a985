// Reductions, products and softmaxes.

#include <array>

#include "operator.hpp"

namespace tl::onnx {
namespace {

using Reduce = Tensor (*)(const Tensor&, const Axes&, bool);

template <Reduce Function>
Kernel read_reduction(NodeReader& node) {
  return [listed = node.optional<Shape>("axes"), keeps_axes = node.flag("keepdims", true),
          empty_means_none = node.flag("noop_with_empty_axes")](const Arguments& in) {
    const Shape axes = in.integers(1, listed).value_or(Shape());
    const Axes meant = axes.empty() && !empty_means_none ? Axes(all_axes) : Axes(axes);
    return as_dtype(Function(in[0], meant, keeps_axes), in[0].dtype());
  };
}

/// Over no elements, ONNX gives the far end of the dtype's range.
template <bool IsMax>
Tensor extreme(const Tensor& x, const Axes& axes, bool keeps_axes) {
  if (x.numel() != 0) return IsMax ? max(x, axes, keeps_axes) : min(x, axes, keeps_axes);
  const Tensor zeros = sum(as_dtype(x, DType::float32), axes, keeps_axes);
  if (x.dtype() == DType::boolean) return IsMax ? zeros > 0 : zeros < 1;
  return as_dtype(zeros + (IsMax ? -1 : 1) * std::numeric_limits<double>::infinity(), x.dtype());
}

Tensor any_mean(const Tensor& x, const Axes& axes, bool keeps_axes) {
  return mean(dtypes::inexact.contains(x.dtype()) ? x : widened(x), axes, keeps_axes);
}

Tensor l1_norm(const Tensor& x, const Axes& axes, bool keeps_axes) {
  return sum(abs(x), axes, keeps_axes);
}

/// Its gradient at zero is zero, as in PyTorch.
Tensor l2_norm(const Tensor& x, const Axes& axes, bool keeps_axes) {
  const Tensor squares = sum_squares(widened(x), axes, keeps_axes);
  const Tensor is_zero = equal(squares, 0);
  return where(is_zero, 0, sqrt(where(is_zero, 1, squares)));
}

Tensor log_sum(const Tensor& x, const Axes& axes, bool keeps_axes) {
  return log(sum(widened(x), axes, keeps_axes));
}

Tensor log_sum_exp(const Tensor& x, const Axes& axes, bool keeps_axes) {
  const Tensor wide = widened(x);
  const Tensor top = extreme<true>(detach(wide), axes, true);
  const Tensor shift = where(isfinite(top), top, 0);
  const Tensor total = sum(exp(wide - shift), axes, keeps_axes);
  return log(total) + reshape(shift, total.shape());
}

template <bool IsMax>
Kernel read_arg_extreme(NodeReader& node) {
  return [axis = node.integer("axis", 0), keeps_axis = node.flag("keepdims", true),
          takes_last = node.flag("select_last_index")](const Arguments& in) {
    Tensor x = in[0];
    // Integers wrap, so that this turns their order round, signed or not.
    if (!IsMax) x = dtypes::integers.contains(x.dtype()) ? -x - 1 : -x;
    if (!takes_last) return argmax(x, axis, keeps_axis);
    return x.shape(axis) - 1 - argmax(reverse(x, axis), axis, keeps_axis);
  };
}

Tensor hardmax(const Tensor& x, Axis axis, const Registry& registry) {
  if (x.numel() == 0) return x;
  const auto along = static_cast<std::int64_t>(resolve_axis(axis.number, x.ndim()));
  const Tensor positions = registry.arange(x.shape(along)).to(x.device());
  return cast(equal(broadcast_in_dim(positions, x.shape(), {along}), argmax(x, axis, true)),
              x.dtype());
}

Kernel read_along_axis(NodeReader& node) {
  // Before opset 13 they work on all the axes from `axis` on, as one.
  const bool joins_axes = node.opset < 13;
  return
      [=, axis = node.integer("axis", joins_axes ? 1 : -1), op = node.def.op](const Arguments& in) {
        const auto apply = [&](const Tensor& x, Axis along) {
          if (op == "Hardmax") return hardmax(x, along, in.registry);
          return op == "Softmax" ? softmax(x, along) : log_softmax(x, along);
        };
        return joins_axes ? reshape(apply(flattened(in[0], axis), 1), in[0].shape())
                          : apply(in[0], axis);
      };
}

Kernel read_cumsum(NodeReader& node) {
  return [is_exclusive = node.flag("exclusive"),
          is_reversed = node.flag("reverse")](const Arguments& in) {
    const std::int64_t axis = as_dtype(in[1], DType::int64).item<std::int64_t>();
    Tensor x = is_reversed ? reverse(in[0], axis) : in[0];
    if (is_exclusive && x.numel() != 0) {
      PadConfig shift{Shape(x.ndim()), Shape(x.ndim())};
      shift.low[resolve_axis(axis, x.ndim())] = 1;
      shift.high[resolve_axis(axis, x.ndim())] = -1;
      x = pad(x, shift);
    }
    return is_reversed ? reverse(cumsum(x, axis), axis) : cumsum(x, axis);
  };
}

Kernel read_matmul(NodeReader& /*node*/) {
  return [](const Arguments& in) { return matmul(in[0], in[1]); };
}

Tensor with_last_axes_swapped(const Tensor& x) {
  Shape order = other_axes({}, x.ndim());
  if (order.size() > 1) std::swap(order.back(), order[order.size() - 2]);
  return transpose(x, order);
}

Kernel read_gemm(NodeReader& node) {
  return [alpha = node.real("alpha", 1), beta = node.real("beta", 1), turns_a = node.flag("transA"),
          turns_b = node.flag("transB")](const Arguments& in) {
    if (in[1].ndim() != 2) fail(ErrorKind::rank, "B must be a matrix, but is ", in[1].shape());
    // It rounds once, at the end.
    const bool is_whole = dtypes::integers.contains(in[0].dtype()) && alpha == 1 && beta == 1;
    const auto term = [&](std::size_t i) { return is_whole ? in[i] : widened(in[i]); };
    const auto scaled = [](const Tensor& x, double factor) { return factor == 1 ? x : x * factor; };
    const Tensor a = turns_a ? with_last_axes_swapped(term(0)) : term(0);
    const Tensor product = scaled(matmul(a, turns_b ? transpose(term(1)) : term(1)), alpha);
    const Tensor total = in[2].defined() && beta != 0 ? product + scaled(term(2), beta) : product;
    if (total.shape() != product.shape()) {
      fail(ErrorKind::shape, "C is ", in[2].shape(), ", which does not broadcast to ",
           product.shape());
    }
    return as_dtype(total, in[0].dtype());
  };
}

constexpr std::array reducing = std::to_array<Operator>({
    {"ArgMax", 1, 1, read_arg_extreme<true>},
    {"ArgMin", 1, 1, read_arg_extreme<false>},
    {"CumSum", 2, 2, read_cumsum},
    {"Einsum", 1, many, read_einsum},
    {"Gemm", 2, 3, read_gemm},
    {"Hardmax", 1, 1, read_along_axis},
    {"LogSoftmax", 1, 1, read_along_axis},
    {"MatMul", 2, 2, read_matmul},
    {"ReduceL1", 1, 2, read_reduction<l1_norm>},
    {"ReduceL2", 1, 2, read_reduction<l2_norm>},
    {"ReduceLogSum", 1, 2, read_reduction<log_sum>},
    {"ReduceLogSumExp", 1, 2, read_reduction<log_sum_exp>},
    {"ReduceMax", 1, 2, read_reduction<extreme<true>>},
    {"ReduceMean", 1, 2, read_reduction<any_mean>},
    {"ReduceMin", 1, 2, read_reduction<extreme<false>>},
    {"ReduceProd", 1, 2, read_reduction<prod>},
    {"ReduceSum", 1, 2, read_reduction<sum>},
    {"ReduceSumSquare", 1, 2, read_reduction<sum_squares>},
    {"Softmax", 1, 1, read_along_axis},
});

}  // namespace

Operators reducing_operators() { return reducing; }

}  // namespace tl::onnx
