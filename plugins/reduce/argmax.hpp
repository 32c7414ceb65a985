#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <tl/ops/reduce.hpp>

#include "extremes.hpp"

namespace reduce {

/// Takes the maximum, and then finds where it first occurs: both passes can use vectors.
struct Argmax : tl::CustomOp {
  std::string name() const override { return "argmax"; }

  void declare(tl::OpSchema& schema) const override {
    schema.summary = "the index of the first maximum or NaN along the axis, or in flattened x";
    schema.dtypes = tl::dtypes::ordered;
    schema.attributes = {tl::AttributeSchema::optional("axis", tl::ValueType::integer),
                         {"keepdims", false}};
    schema.samples = {{.shapes = {{2, 3, 4}}, .attributes = {{"axis", 1}}}};
  }

  std::vector<tl::OutputType> infer_outputs(const tl::Tensors& in,
                                            const tl::OpContext& context) const override {
    const Plan axes = argmax_plan(in[0], context);
    axes.require_elements();
    return {{axes.output_shape(), tl::DType::int64}};
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const override {
    const tl::Tensor& x = in[0];
    if (x.numel() == 0) return;
    const Plan axes = argmax_plan(x, context);
    const std::int64_t rows = axes.count();
    std::int64_t inner = 1;
    for (std::size_t axis = 0; axis < axes.shape.size(); ++axis) {
      inner = axes.reduced[axis] ? 1 : inner * axes.shape[axis];
    }
    const std::int64_t outer = x.numel() / rows / inner;
    const tl::Tensor slab = x.view({outer, rows, inner}, {rows * inner, inner, 1});
    const tl::Tensor maxima = tl::max(slab, 1);
    // Equal integers have equal bits, whatever their sign.
    constexpr auto kinds = tl::dtypes::unsigned_integers | tl::dtypes::floats;
    const tl::DType dtype = x.dtype() == tl::DType::boolean ? tl::DType::uint8 : x.dtype();
    tl::visit<kinds>(tl::wrapping_dtype(dtype), [&]<class T> {
      locate(slab, static_cast<const T*>(maxima.bytes()), out[0].mutable_span<std::int64_t>());
    });
  }

 private:
  static constexpr std::int64_t strip_width = 256;

  /// If there is any NaN, it is the maximum.
  template <class T>
  static bool is_winner(T element, T maximum) {
    const auto value = static_cast<Comparable<T>>(element);
    return (value == static_cast<Comparable<T>>(maximum)) | std::isnan(value);
  }

  /// Each task searches a block of rows in a strip of columns, and the earliest find stays.
  template <class T>
  static void locate(const tl::Tensor& slab, const T* maxima, std::span<std::int64_t> indices) {
    const std::int64_t rows = slab.shape(1);
    const std::int64_t inner = slab.shape(2);
    const std::int64_t width = std::min(inner, strip_width);
    const std::int64_t block_rows = std::min(rows, tl::parallel_grain / width);
    const std::int64_t blocks = tl::divide_up(rows, block_rows);
    const std::int64_t strips = tl::divide_up(inner, width);
    const auto* x = static_cast<const T*>(slab.bytes());
    std::fill(indices.begin(), indices.end(), rows);

    const auto search = [&](std::int64_t begin, std::int64_t end) {
      std::array<std::int32_t, strip_width> found;
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t outer = task / (strips * blocks);
        const std::int64_t column = task % strips * width;
        const std::int64_t row = task / strips % blocks * block_rows;
        const auto count = static_cast<std::int32_t>(std::min(block_rows, rows - row));
        const std::span firsts(found.data(), std::min(width, inner - column));
        const std::int64_t result = outer * inner + column;
        first_winners(x + (outer * rows + row) * inner + column, count, inner, maxima + result,
                      firsts);
        for (std::size_t j = 0; j < firsts.size(); ++j) {
          if (firsts[j] < count) lower(indices[result + j], row + firsts[j]);
        }
      }
    };
    tl::parallel_for(slab.host(), slab.shape(0) * blocks * strips,
                     tl::parallel_grain / (block_rows * width), search);
  }

  /// `rows` for a column that has none.
  template <class T>
  static void first_winners(const T* x, std::int32_t rows, std::int64_t stride, const T* maxima,
                            std::span<std::int32_t> firsts) {
    if (stride == 1) {
      // A loop that may end early gets no vectors, so whole stretches are passed over first.
      constexpr std::int32_t stretch = 32;
      const auto wins = [maximum = *maxima](T element) { return is_winner(element, maximum); };
      const T* at = x;
      for (; x + rows - at > stretch; at += stretch) {
        std::int32_t winners = 0;
#pragma GCC unroll 1
        for (std::int32_t i = 0; i < stretch; ++i) winners += wins(at[i]) ? 1 : 0;
        if (winners != 0) break;
      }
      while (at != x + rows && !wins(*at)) ++at;
      firsts[0] = static_cast<std::int32_t>(at - x);
      return;
    }
    std::fill(firsts.begin(), firsts.end(), rows);
    for (std::int32_t row = 0; row < rows; ++row, x += stride) {
      for (std::size_t j = 0; j < firsts.size(); ++j) {
        firsts[j] = std::min(firsts[j], is_winner(x[j], maxima[j]) ? row : rows);
      }
    }
  }

  static void lower(std::int64_t& index, std::int64_t candidate) {
    const std::atomic_ref shared(index);
    std::int64_t seen = shared.load(std::memory_order_relaxed);
    while (candidate < seen && !shared.compare_exchange_weak(seen, candidate)) {
    }
  }
};

}  // namespace reduce
