#pragma once

// Any product of two tensors, and its rewriting as a batch of matrix products.

#include <algorithm>
#include <array>
#include <tl/strided_layout.hpp>
#include <tl/tensor.hpp>
#include <vector>

#include "matrix.hpp"

namespace linalg {

enum Side : std::uint8_t { left, right, result };

/// One loop of a product, with its stride in each tensor: 0 in one that lacks it.
using Loop = tl::StridedAxis<3>;
using Loops = std::vector<Loop>;

/// result[batch, rows, columns] = the sum over depth of left[batch, rows, depth] times
/// right[batch, depth, columns]. The result is contiguous.
struct Contraction {
  std::array<tl::Tensor, 2> operands;
  std::array<bool, 2> conjugated{};
  Loops batch;
  Loops rows;
  Loops columns;
  Loops depth;

  tl::Shape result_shape() const {
    tl::Shape shape;
    for (const Loops* group : {&batch, &rows, &columns}) {
      for (const Loop& loop : *group) shape.push_back(loop.extent);
    }
    return shape;
  }
};

/// The innermost loops that step evenly through one operand, as a single loop, and their number.
inline std::pair<Loop, std::size_t> merge_innermost(const Loops& loops, Side side) {
  if (loops.empty()) return {{1, {}}, 0};
  Loop merged = loops.back();
  std::size_t count = 1;
  for (auto outer = loops.rbegin() + 1; outer != loops.rend(); ++outer, ++count) {
    if (!outer->continues(merged, side)) break;
    merged.extent *= outer->extent;
  }
  return {merged, count};
}

/// Gives the loops row-major strides on one side, and returns their extents.
inline tl::Shape lay_out_densely(const std::vector<Loop*>& loops, Side side) {
  tl::Shape shape(loops.size());
  std::int64_t stride = 1;
  for (std::size_t i = loops.size(); i-- > 0;) {
    shape[i] = loops[i]->extent;
    loops[i]->stride[side] = std::exchange(stride, stride * shape[i]);
  }
  return shape;
}

/// A contraction with one loop each for its rows, columns and depth, in a layout that BLAS takes.
class MatrixBatch {
 public:
  /// For a contraction in which no loop is empty. Its operands are converted to `dtype`.
  MatrixBatch(Contraction whole, tl::DType dtype) : whole_(std::move(whole)), dtype_(dtype) {
    lay_out_densely(pointers({&whole_.batch, &whole_.rows, &whole_.columns}), result);
    for (Loops* group : {&whole_.batch, &whole_.rows, &whole_.columns, &whole_.depth}) {
      std::erase_if(*group, [](const Loop& loop) { return loop.extent == 1; });
    }
    fold_batch_into_rows();
    std::stable_sort(whole_.depth.begin(), whole_.depth.end(),
                     [](const Loop& a, const Loop& b) { return a.stride[left] > b.stride[left]; });
    for (const Side side : {left, right}) {
      if (needs_copy(side)) copy_operand(side);
    }
    rows = take_innermost(left);
    columns = take_innermost(right);
    depth = merge_innermost(whole_.depth, left).first;
  }

  const Loops& batch() const { return whole_.batch; }
  void add_batch_to(tl::StridedLayout<3>& layout) const {
    std::for_each(batch().rbegin(), batch().rend(), [&](const Loop& loop) { layout.add(loop); });
  }
  const tl::Tensor& operand(Side side) const { return whole_.operands[side]; }
  bool is_conjugated(Side side) const {
    return whole_.conjugated[side] && tl::dtypes::complexes.contains(operand(side).dtype());
  }

  Loop rows;
  Loop columns;
  Loop depth;

 private:
  /// Copying an operand costs less than a batch of products thinner than this.
  static constexpr std::int64_t thinnest = 8;

  static std::vector<Loop*> pointers(std::initializer_list<Loops*> groups) {
    std::vector<Loop*> list;
    for (Loops* group : groups) {
      for (Loop& loop : *group) list.push_back(&loop);
    }
    return list;
  }

  Loops& own_loops(Side side) { return side == left ? whole_.rows : whole_.columns; }

  /// A batch that shares its right operand may be more rows of one product.
  void fold_batch_into_rows() {
    Loops& batch = whole_.batch;
    if (whole_.columns.empty() && !batch.empty() && batch.back().stride[left] == 0)
      exchange_operands();
    for (; !batch.empty() && batch.back().stride[right] == 0 && batch.back().stride[left] != 0;
         batch.pop_back()) {
      Loops more = whole_.rows;
      more.insert(more.begin(), batch.back());
      if (merge_innermost(more, left).second < more.size()) return;
      whole_.rows = std::move(more);
    }
  }

  /// With no columns, this leaves the result's layout as it is.
  void exchange_operands() {
    std::swap(whole_.operands[left], whole_.operands[right]);
    std::swap(whole_.conjugated[left], whole_.conjugated[right]);
    std::swap(whole_.rows, whole_.columns);
    for (Loop* loop : pointers({&whole_.batch, &whole_.columns, &whole_.depth}))
      std::swap(loop->stride[left], loop->stride[right]);
  }

  bool needs_copy(Side side) {
    const auto [own, own_count] = merge_innermost(own_loops(side), side);
    const auto [summed, summed_count] = merge_innermost(whole_.depth, side);
    return operand(side).dtype() != dtype_ || summed_count < whole_.depth.size() ||
           (own_count < own_loops(side).size() && own.extent < thinnest) ||
           !BlasLayout(own.extent, own.stride[side], summed.extent, summed.stride[side]).fits;
  }

  /// A broadcast batch is copied once, not once for each product.
  void copy_operand(Side side) {
    std::vector<Loop*> loops = pointers({&whole_.batch});
    std::erase_if(loops, [&](const Loop* loop) { return loop->stride[side] == 0; });
    for (Loop* loop : side == left ? pointers({&whole_.rows, &whole_.depth})
                                   : pointers({&whole_.depth, &whole_.columns})) {
      loops.push_back(loop);
    }
    tl::Shape strides;
    for (const Loop* loop : loops) strides.push_back(loop->stride[side]);
    tl::Tensor& tensor = whole_.operands[side];
    tensor = tl::copy_as(tensor.view(lay_out_densely(loops, side), strides), dtype_);
  }

  /// The outer loops that do not merge with it join the batch.
  Loop take_innermost(Side side) {
    const Loops& loops = own_loops(side);
    const auto [merged, count] = merge_innermost(loops, side);
    whole_.batch.insert(whole_.batch.end(), loops.begin(),
                        loops.end() - static_cast<std::ptrdiff_t>(count));
    return merged;
  }

  Contraction whole_;
  tl::DType dtype_;
};

}  // namespace linalg
