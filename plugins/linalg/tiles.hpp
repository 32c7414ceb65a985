#pragma once

// Runs a contraction on the host's threads. Its tiles are fixed by the shape, so the result has the
// same bits on any number of them.

#include <algorithm>
#include <tl/parallel.hpp>

#include "contraction.hpp"
#include "loops.hpp"
#include "panels.hpp"
#if TL_BLAS
#include "blas.hpp"
#endif

namespace linalg {

/// A loop cut into pieces, of which the last may be shorter.
struct Cut {
  std::int64_t extent;
  std::int64_t length = extent;

  std::int64_t pieces() const { return tl::divide_up(extent, length); }
  std::int64_t last() const { return extent - (pieces() - 1) * length; }
  /// In whole vectors of the BLAS kernels.
  void halve() { length = tl::divide_up(length, 32) * 16; }
};

struct Tiling {
  Tiling(const MatrixBatch& matrices, bool is_exact)
      : rows{matrices.rows.extent}, columns{matrices.columns.extent}, depth{matrices.depth.extent} {
    for (const Loop& loop : matrices.batch()) batch *= loop.extent;
    // Long sums go in parts that are added pairwise: for their digits, and for the threads. The
    // parts' results are far smaller than the operands.
    if (!is_exact) {
      const std::int64_t longest =
          std::max<std::int64_t>(1024, 64 * std::min(rows.extent, columns.extent));
      depth.length = tl::divide_up(depth.extent, tl::divide_up(depth.extent, longest));
    }
    // Each tile packs its operands anew, so small ones are made only to have a few to share.
    for (;;) {
      Cut& longer = columns.length > rows.length ? columns : rows;
      const bool is_large = longer.length > 512 && tiles() < 256;
      const bool is_few = longer.length >= 64 && tiles() < 4;
      if (!(is_large || is_few) || cost() < 2 * cost_to_share) break;
      longer.halve();
    }
  }

  std::int64_t tiles() const { return batch * depth.pieces() * rows.pieces() * columns.pieces(); }
  std::int64_t grain() const { return std::max<std::int64_t>(1, cost_to_share / cost()); }

  std::int64_t batch = 1;
  Cut rows;
  Cut columns;
  Cut depth;

 private:
  static constexpr double cost_to_share = 1 << 19;

  /// Of a tile, in multiplications at BLAS's full speed. Thin tiles are bound by their reading.
  double cost() const {
    return (rows.length + 8.0) * (columns.length + 8.0) * static_cast<double>(depth.length);
  }
};

enum class Method : std::uint8_t { panels, blocks, blas, dots };

template <class T>
Method method_for(std::int64_t rows, std::int64_t columns, std::int64_t depth) {
  if constexpr (std::integral<T>) return columns >= 8 ? Method::blocks : Method::dots;
  if constexpr (std::floating_point<T>) {
    // oneDNN is quicker, once its cost for each call no longer counts.
    const bool is_for_blas = TL_BLAS && std::same_as<T, float> && rows * columns * depth > 32768;
    const bool is_thin = std::min(rows, columns) < 4 || rows * columns < 32;
    if (!is_thin && !is_for_blas) return Method::panels;
  }
  // Below this a call to BLAS costs more than the arithmetic.
  constexpr std::int64_t tiny = 512 / (tl::ComplexElement<T> ? 4 : 1);
  return TL_BLAS && rows * columns > std::max<std::int64_t>(1, tiny / depth) ? Method::blas
                                                                             : Method::dots;
}

template <class T>
void multiply(const Product<T>& product) {
  const Method method = method_for<T>(product.rows, product.columns, product.depth);
  if constexpr (std::floating_point<T>) {
    if (method == Method::panels) return multiply_by_panels(product);
  }
  if constexpr (std::integral<T>) {
    if (method == Method::blocks) return multiply_by_blocks(product);
  } else if (method == Method::blas) {
#if TL_BLAS
    if (const BlasProduct<T> call(product); call.is_in_range()) return multiply_by_blas(call);
#endif
  }
  multiply_by_dots(product);
}

/// Before the tiles are shared out, since other threads could take the memory that it checks for.
template <class T>
void load_openblas_if_needed([[maybe_unused]] const Tiling& tiling) {
#if TL_BLAS
  if (std::same_as<T, float> || tiling.tiles() == 1) return;
  for (const std::int64_t rows : {tiling.rows.length, tiling.rows.last()}) {
    for (const std::int64_t columns : {tiling.columns.length, tiling.columns.last()}) {
      if (method_for<T>(rows, columns, tiling.depth.length) != Method::blas) continue;
      const SingleThreadedBlas one_thread;
      return OpenBlas::load_now();
    }
  }
#endif
}

/// Where one tile lies in the three tensors.
class TilePosition {
 public:
  explicit TilePosition(std::int64_t tile) : rest_(tile) {}

  /// Takes the next digit of the tile's number as a piece of this loop, and returns its length.
  std::int64_t enter(const Loop& loop, std::int64_t length,
                     std::int64_t result_step_per_piece = 0) {
    if (length == loop.extent) return length;
    const std::int64_t pieces = tl::divide_up(loop.extent, length);
    const std::int64_t piece = rest_ % pieces;
    rest_ /= pieces;
    for (const Side side : {left, right, result})
      offset[side] += piece * length * loop.stride[side];
    offset[result] += piece * result_step_per_piece;
    return std::min(length, loop.extent - piece * length);
  }

  std::array<std::int64_t, 3> offset{};

 private:
  std::int64_t rest_;
};

/// `sums` holds one result for each piece of the depth.
template <class T>
void multiply_tiles(const MatrixBatch& matrices, const Tiling& tiling,
                    const tl::MutableTensor& sums) {
  const auto operand = [&](Side side, const Loop& down, const Loop& across) {
    return Matrix<T>{static_cast<const T*>(matrices.operand(side).bytes()), down.stride[side],
                     across.stride[side], matrices.is_conjugated(side)};
  };
  const Product<T> first{.a = operand(left, matrices.rows, matrices.depth),
                         .b = operand(right, matrices.depth, matrices.columns),
                         .c = static_cast<T*>(sums.mutable_bytes()),
                         .c_row_step = matrices.rows.stride[result]};
  const std::int64_t result_size = sums.numel() / tiling.depth.pieces();
  const auto run = [&](std::int64_t begin, std::int64_t end) {
#if TL_BLAS
    const SingleThreadedBlas one_thread;
#endif
    for (std::int64_t tile = begin; tile < end; ++tile) {
      Product<T> product = first;
      TilePosition at(tile);
      product.columns = at.enter(matrices.columns, tiling.columns.length);
      product.rows = at.enter(matrices.rows, tiling.rows.length);
      product.depth = at.enter(matrices.depth, tiling.depth.length, result_size);
      std::for_each(matrices.batch().rbegin(), matrices.batch().rend(),
                    [&](const Loop& loop) { at.enter(loop, 1); });
      product.a.first += at.offset[left];
      product.b.first += at.offset[right];
      product.c += at.offset[result];
      multiply(product);
    }
  };
  load_openblas_if_needed<T>(tiling);
  tl::parallel_for(sums.host(), tiling.tiles(), tiling.grain(), run);
}

inline void contract(const Contraction& contraction, const tl::MutableTensor& out) {
  if (out.numel() == 0) return;
  if (contraction.operands[left].numel() == 0) return out.fill(0);
  const tl::DType dtype = tl::compute_dtype(out.dtype());
  const MatrixBatch matrices(contraction, dtype);
  const Tiling tiling(matrices, !tl::dtypes::inexact.contains(dtype));
  const bool is_direct = tiling.depth.pieces() == 1 && dtype == out.dtype();
  const tl::MutableTensor sums =
      is_direct ? out : tl::empty_like(out, {tiling.depth.pieces(), out.numel()}, dtype);

  constexpr tl::DTypes kinds = tl::DType::boolean | tl::dtypes::unsigned_integers |
                               tl::DType::float32 | tl::DType::float64 | tl::dtypes::complexes;
  tl::visit<kinds>(tl::wrapping_dtype(dtype),
                   [&]<class T> { multiply_tiles<T>(matrices, tiling, sums); });
  if (!is_direct) tl::MutableTensor(out.view({out.numel()}, {1})).sum_from(sums);
}

}  // namespace linalg
