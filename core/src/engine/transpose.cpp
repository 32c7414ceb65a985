#include "engine/transpose.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/vectors.hpp"
#include "tensor/conversion.hpp"
#include "tl/parallel.hpp"
#include "tl/prefetch.hpp"
#include "tl/strided_layout.hpp"

namespace tl::core {
namespace {

constexpr std::int64_t tile_bytes = 16 << 10;
/// In a smaller plane, a plain strided copy stays in the cache anyway.
constexpr std::int64_t smallest_plane = 256;

struct CopyAxis {
  std::int64_t extent;
  std::int64_t to;  // strides, in bytes
  std::int64_t from;
};

/// Transposes as many rows as a vector has lanes, by interleaving their halves repeatedly.
template <std::int64_t Size, std::int64_t VectorBytes>
void transpose_square(std::byte* to, std::int64_t to_stride, const std::byte* from,
                      std::int64_t from_stride) {
  constexpr std::size_t side = VectorBytes / Size;
  using Lane = std::tuple_element_t<std::countr_zero<std::size_t>(Size),
                                    std::tuple<char, short, int, long long>>;
  using Row [[gnu::vector_size(VectorBytes)]] = Lane;
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    Row rows[side];
    (std::memcpy(&rows[I], from + static_cast<std::int64_t>(I) * from_stride, VectorBytes), ...);
    // Lanes 0, 1, 2, 3... of the result are a[0], b[0], a[1], b[1]... counted from that half.
    const auto interleave = [&]<std::size_t Half>(Row& result, const Row& a, const Row& b) {
      result = __builtin_shufflevector(a, b, (Half * side / 2 + I / 2 + I % 2 * side)...);
    };
#pragma GCC unroll 4
    for (std::size_t round = 1; round < side; round *= 2) {
      Row next[side];
      (interleave.template operator()<I % 2>(next[I], rows[I / 2], rows[(side + I) / 2]), ...);
      ((rows[I] = next[I]), ...);
    }
    (std::memcpy(to + static_cast<std::int64_t>(I) * to_stride, &rows[I], VectorBytes), ...);
  }(std::make_index_sequence<side>{});
}

/// Fills `down.extent` rows, `down.to` apart, from a source that lies along `down`.
template <std::int64_t Size, std::int64_t VectorBytes>
void read_tile(std::byte* __restrict tile, const std::byte* __restrict from, CopyAxis down,
               CopyAxis across) {
  const std::int64_t row_bytes = down.to;
  const auto copy_singly = [&](std::int64_t first_row, std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = first_row; row < down.extent; ++row) {
      for (std::int64_t column = begin; column < end; ++column) {
        std::memcpy(tile + row * row_bytes + column * Size,
                    from + row * down.from + column * across.from, Size);
      }
    }
  };
  std::int64_t column = 0;
  if constexpr (Size < 16) {
    constexpr std::int64_t side = VectorBytes / Size;
    const std::int64_t rows = down.from == Size ? down.extent / side * side : 0;
    for (; rows > 0 && column + side <= across.extent; column += side) {
      for (std::int64_t row = 0; row < rows; row += side) {
        transpose_square<Size, VectorBytes>(tile + row * row_bytes + column * Size, row_bytes,
                                            from + row * Size + column * across.from, across.from);
      }
    }
    copy_singly(rows, 0, column);
  }
  if (column < across.extent) copy_singly(0, column, across.extent);
}

using TileReader = void (*)(std::byte* tile, const std::byte* from, CopyAxis down, CopyAxis across);

TileReader tile_reader(std::int64_t size, std::int64_t shorter_side, InstructionSet set) {
  TileReader found = nullptr;
  visit_size(size, [&]<std::int64_t Size> {
    found = read_tile<Size, 16>;
    // Only AVX-512 interleaves across a whole vector in one instruction.
    if constexpr (Size == 4 || Size == 8) {
      if (set == InstructionSet::avx512 && shorter_side >= 64)
        found = Vectorised<read_tile<Size, 64>>::on(set);
    }
  });
  return found;
}

/// Each tile passes through a buffer, so that both sides are met in whole cache lines however
/// their rows collide in the cache.
class TiledCopy {
 public:
  TiledCopy(Block& target, Block& source, const StridedLayout<2>& planes, CopyAxis down,
            CopyAxis across)
      : to_(static_cast<std::byte*>(target.elements())),
        from_(static_cast<const std::byte*>(source.elements())),
        size_(size_of(source.element_type())),
        convert_(find_converter(source.element_type(), target.element_type(),
                                source.registry->instruction_set)),
        read_(tile_reader(size_, std::min(down.extent, across.extent),
                          source.registry->instruction_set)),
        planes_(planes),
        down_(down),
        across_(across) {
    const std::int64_t capacity = tile_bytes / size_;
    const std::int64_t side = size_ == 1 ? 128 : size_ <= 4 ? 64 : 32;
    columns_ = std::min(across.extent, capacity / std::min(down.extent, side));
    rows_ = std::min(down.extent, capacity / columns_);
  }

  std::int64_t tiles() const {
    return divide_up(down_.extent, rows_) * divide_up(across_.extent, columns_) * planes_.count;
  }
  std::int64_t grain() const { return divide_up(parallel_grain, rows_ * columns_); }

  void operator()(std::int64_t begin, std::int64_t end) const {
    for (std::int64_t tile = begin; tile < end; ++tile) copy_tile(tile);
  }

 private:
  void copy_tile(std::int64_t index) const {
    std::byte* to = to_;
    const std::byte* from = from_;
    const auto advance = [&](CopyAxis axis, std::int64_t length) {
      const std::int64_t count = divide_up(axis.extent, length);
      const std::int64_t start = index % count * length;
      index /= count;
      to += start * axis.to;
      from += start * axis.from;
      return CopyAxis{std::min(length, axis.extent - start), axis.to, axis.from};
    };
    const CopyAxis across = advance(across_, columns_);
    const CopyAxis down = advance(down_, rows_);
    const Offsets<2> plane = planes_.locate(index);
    to += plane[0];
    from += plane[1];

    alignas(64) std::array<std::byte, tile_bytes> tile;
    read_(tile.data(), from, {down.extent, across.extent * size_, down.from}, across);
    const std::int64_t rows_at_once = down.to == across.to * across.extent ? down.extent : 1;
    for (std::int64_t row = 0; row < down.extent; row += rows_at_once) {
      const std::byte* elements = tile.data() + row * across.extent * size_;
      // The processor's own prefetching does not follow such long strides.
      const std::byte* in_next_tile = from + (across.extent + row) * across.from;
      if (row < across.extent) {
        detail::prefetch<detail::CacheLevel::second>(in_next_tile, down.extent * size_);
      }
      convert_(elements, to + row * down.to, rows_at_once * across.extent);
    }
  }

  std::byte* to_;
  const std::byte* from_;
  std::int64_t size_;
  Converter convert_;
  TileReader read_;
  const StridedLayout<2>& planes_;
  CopyAxis down_;    // along which the source lies
  CopyAxis across_;  // along which the target lies
  std::int64_t rows_;
  std::int64_t columns_;
};

}  // namespace

bool is_worth_transposing(const Block& tensor) {
  constexpr std::int64_t fits_in_cache = 8192;
  if (tensor.view.ndim < 2 || tl_numel(&tensor) <= fits_in_cache) return false;
  const Dims strides(tensor.view.strides, tensor.view.ndim);
  return tensor.shape().back() > 1 &&
         std::abs(strides.back()) * size_of(tensor.element_type()) >= std::int64_t{cache_line} &&
         std::ranges::count(strides, 1) != 0 && std::ranges::count(strides, 0) == 0;
}

bool copy_if_transposed(Block& target, Block& source) {
  if (source.view.ndim < 2 || tl_numel(&source) < smallest_plane) return false;
  StridedLayout<2> layout;
  add_broadcast_axes(layout, target.shape(), std::array<const tl_tensor*, 2>{&target, &source});
  if (layout.rank < 2 || layout.axes[0].stride[0] != 1) return false;
  SmallVector<CopyAxis, 6> axes;
  for (const auto& [extent, stride] : std::span(layout.axes, layout.rank)) {
    axes.push_back({extent, stride[0] * size_of(target.element_type()),
                    stride[1] * size_of(source.element_type())});
  }
  const CopyAxis across = axes[0];
  const auto down = std::min_element(axes.begin() + 1, axes.end(), [](auto& a, auto& b) {
    return std::pair(a.from == 0, std::abs(a.from)) < std::pair(b.from == 0, std::abs(b.from));
  });
  if (down->from == 0 || std::abs(down->from) >= std::abs(across.from) ||
      down->extent * across.extent < smallest_plane) {
    return false;
  }
  StridedLayout<2> planes;
  for (auto axis = axes.begin() + 1; axis != axes.end(); ++axis) {
    if (axis != down) planes.add({axis->extent, {axis->to, axis->from}});
  }
  const TiledCopy tiled(target, source, planes, *down, across);
  target.registry->pool.parallel_for(tiled.tiles(), tiled.grain(), tiled);
  return true;
}

}  // namespace tl::core
