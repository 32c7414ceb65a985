#pragma once

#include <algorithm>
#include <tl/call.hpp>

#include "views.hpp"

namespace shape {

struct ExtractDiag : View {
  std::string name() const override { return "extract_diag"; }

  void declare(tl::OpSchema& schema) const override {
    declare_view(schema, "the diagonal of two axes, left at the lower of them",
                 {{"axis_a", 0}, {"axis_b", 1}});
  }

  tl::Tensor apply(const tl::Tensor& x, const tl::OpContext& context) const override {
    const tl::Shape axes = tl::resolve_axis_list(
        {context.attribute<std::int64_t>("axis_a"), context.attribute<std::int64_t>("axis_b")},
        x.ndim());
    const auto [lower, upper] = std::minmax(axes[0], axes[1]);
    tl::Shape shape = x.shape();
    tl::Shape strides = x.strides();
    shape[lower] = std::min(shape[lower], shape[upper]);
    if (shape[lower] > 1) strides[lower] += strides[upper];
    shape.erase(shape.begin() + upper);
    strides.erase(strides.begin() + upper);
    return x.view(shape, strides);
  }
};

struct EmbedDiag : tl::CustomGradientOp {
  std::string name() const override { return "embed_diag"; }

  void declare(tl::OpSchema& schema) const override {
    schema.summary = "x's axis_a as a diagonal among zeros, with a new axis at the result's axis_b";
    schema.inputs[0].read_by_backward = false;
    schema.attributes = {{"axis_a", 0}, {"axis_b", 1}};
  }

  tl::Tensors compose(const tl::Tensors& in, tl::OpContext& context) const override {
    const tl::Tensor& x = in[0];
    const auto [old_axis, new_axis] = axes(x, context);
    tl::Shape shape = x.shape();
    shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(new_axis), x.shape()[old_axis]);
    const tl::MutableTensor result = tl::empty_like(x, shape, x.dtype());
    result.fill(0);
    place_of(x, result, context).copy_from(x);
    return {result};
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    return {place_of(in[0], upstream[0], context)};
  }

 private:
  static std::pair<std::size_t, std::size_t> axes(const tl::Tensor& x,
                                                  const tl::OpContext& context) {
    return {tl::resolve_axis(context.attribute<std::int64_t>("axis_a"), x.ndim()),
            tl::resolve_axis(context.attribute<std::int64_t>("axis_b"), x.ndim() + 1, "a result")};
  }

  static tl::MutableTensor place_of(const tl::Tensor& x, const tl::Tensor& result,
                                    const tl::OpContext& context) {
    const auto [old_axis, new_axis] = axes(x, context);
    tl::Shape strides = result.strides();
    strides.erase(strides.begin() + static_cast<std::ptrdiff_t>(new_axis));
    strides[old_axis] += result.strides()[new_axis];
    return tl::MutableTensor(result.view(x.shape(), strides));
  }
};

/// Copies one side of the k-th diagonal and zeroes the other, so a NaN there leaves no trace.
template <bool Lower>
class Triangle : public tl::CustomOp {
 public:
  std::string name() const override { return Lower ? "tril" : "triu"; }

  void declare(tl::OpSchema& schema) const override {
    schema.summary = std::string("x with zeros ") + (Lower ? "above" : "below") +
                     " the k-th diagonal of its last two axes";
    schema.dtypes = tl::dtypes::all;
    schema.inputs[0].read_by_backward = false;
    schema.attributes = {{"k", 0}};
    schema.portable_backward = true;
  }

  void validate_inputs(const tl::Tensors& in, const tl::OpContext& /*context*/) const override {
    if (in[0].ndim() < 2)
      tl::fail(tl::ErrorKind::rank, "needs two axes or more, but x is ", in[0].shape());
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const override {
    if (in[0].numel() == 0) return;
    const std::int64_t rows = in[0].shape(-2);
    const std::int64_t columns = in[0].shape(-1);
    const std::int64_t size = tl::size_of(in[0].dtype());
    const std::int64_t k = std::clamp(context.attribute<std::int64_t>("k"), -rows, columns);
    const std::int64_t first_on_right = Lower ? k + 1 : k;  // in row 0
    const auto* x = static_cast<const std::byte*>(in[0].bytes());
    auto* y = static_cast<std::byte*>(out[0].mutable_bytes());
    const auto write_rows = [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        const std::int64_t begin_byte = row * columns * size;
        const std::int64_t end_byte = begin_byte + columns * size;
        const std::int64_t border =
            begin_byte + size * std::clamp<std::int64_t>(row % rows + first_on_right, 0, columns);
        if constexpr (Lower) {
          std::copy(x + begin_byte, x + border, y + begin_byte);
          std::fill(y + border, y + end_byte, std::byte{});
        } else {
          std::fill(y + begin_byte, y + border, std::byte{});
          std::copy(x + border, x + end_byte, y + border);
        }
      }
    };
    tl::parallel_for(in[0].host(), in[0].numel() / columns, 1 + tl::parallel_grain / columns,
                     write_rows);
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& /*in*/,
                       const tl::OpContext& context) const override {
    return {tl::call(Lower ? "shape.tril" : "shape.triu", upstream,
                     {{"k", context.attribute<std::int64_t>("k")}})};
  }
};

using Tril = Triangle<true>;
using Triu = Triangle<false>;

}  // namespace shape
