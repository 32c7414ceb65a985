#include "products.hpp"

#include <algorithm>

#include "reduce.hpp"
#include "shader.hpp"
#include "shaders.hpp"

namespace tl_wgpu {
namespace {

using linalg::left;
using linalg::MatrixBatch;
using linalg::result;
using linalg::right;

/// A workgroup goes no deeper, since Mesa's software driver ends a thread's loops without a word
/// after 65,535 rounds in all, and a GPU's driver ends a kernel that runs for long.
constexpr std::int64_t slice_depth = 1024;
/// Slices run side by side, each with sums of its own, as long as those are this few.
constexpr std::int64_t most_partial_sums = 1 << 20;

/// `sums` has one result for each slice, to which later launches add.
void multiply_slices(const MatrixBatch& matrices, const tl::Tensor& sums, std::int64_t start) {
  const tl::DType dtype = sums.dtype();
  const int side = std::min(matrices.rows.extent, matrices.columns.extent) > 16 ? 16 : 4;
  tl::StridedLayout<3> batch;
  matrices.add_batch_to(batch);

  Shader shader(sums);
  shader.read("left", matrices.operand(left));
  shader.read("right", matrices.operand(right));
  shader.write("result", sums);
  shader.layout("batch", batch);
  shader.number("rows", matrices.rows.extent);
  shader.number("columns", matrices.columns.extent);
  shader.number("depth", matrices.depth.extent);
  shader.number("left_row_step", matrices.rows.stride[left]);
  shader.number("left_depth_step", matrices.depth.stride[left]);
  shader.number("right_column_step", matrices.columns.stride[right]);
  shader.number("right_depth_step", matrices.depth.stride[right]);
  shader.number("result_row_step", matrices.rows.stride[result]);
  shader.number("depth_start", start);
  const std::int64_t slices =
      std::min(sums.shape(0), tl::divide_up(matrices.depth.extent - start, slice_depth));
  shader.number("slices", slices);
  shader.number("slice_step", sums.shape(1));
  shader.add("const side = {};\nconst slice_depth = {};", side, slice_depth);
  shader.add("alias Element = {};\nalias Number = {};", type_of(dtype),
             dtype == tl::DType::boolean ? "u32" : "Element");
  shader.add("fn plus(a: Element, b: Element) -> Element {{ return add_{}(a, b); }}",
             type_of(dtype));
  shader.include(wgsl::product);
  const std::int64_t tiles = tl::divide_up(matrices.rows.extent, std::int64_t{4} * side) *
                             tl::divide_up(matrices.columns.extent, std::int64_t{4} * side);
  shader.run_groups(batch.count * slices * tiles, side * side);
}

}  // namespace

void contract(const tl::MutableTensor& out, const tl::Tensors& operands,
              const linalg::Pairing& pairing) {
  const std::int64_t count = out.numel();
  if (count == 0) return;
  if (operands[left].numel() == 0) return out.fill(0);
  const MatrixBatch matrices(linalg::contraction_of(operands, pairing), out.dtype());
  const std::int64_t slices = std::clamp<std::int64_t>(
      most_partial_sums / count, 1, tl::divide_up(matrices.depth.extent, slice_depth));
  const tl::Tensor sums = slices == 1 ? out.view({1, count}, {count, 1})
                                      : tl::empty_like(out, {slices, count}, out.dtype());
  for (std::int64_t start = 0; start < matrices.depth.extent; start += slices * slice_depth) {
    multiply_slices(matrices, sums, start);
  }
  if (slices == 1) return;
  reduce_axes(out.dtype() == tl::DType::boolean ? Reduction::max : Reduction::sum, out, sums,
              {true, false});
}

}  // namespace tl_wgpu
