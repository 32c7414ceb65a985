#include "transpose.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "conversion.hpp"
#include "runtime.hpp"
#include "storage.hpp"
#include "tl/parallel.hpp"
#include "tl/prefetch.hpp"
#include "vectors.hpp"

namespace tl::core {
namespace {

constexpr std::int64_t tile_bytes = 16 << 10;
/// In a smaller plane, a plain strided copy stays in the cache anyway.
constexpr std::int64_t smallest_plane = 256;

struct CopyAxis {
  std::int64_t extent;
  std::int64_t to;  // steps, in bytes
  std::int64_t from;
};
using CopyAxes = boost::container::small_vector<CopyAxis, 6>;

/// Outermost first, and merged where both tensors line up.
CopyAxes axes_of(const Tensor& target, const Tensor& source) {
  CopyAxes axes;
  const std::int64_t missing = target.ndim() - source.ndim();
  for (std::int64_t axis = 0; axis < target.ndim(); ++axis) {
    const bool repeats = axis < missing || source.shape()[axis - missing] == 1;
    const CopyAxis next{target.shape()[axis], target.strides()[axis] * size_of(target.dtype()),
                        repeats ? 0 : source.strides()[axis - missing] * size_of(source.dtype())};
    if (next.extent == 1) continue;
    if (!axes.empty() && axes.back().to == next.to * next.extent &&
        axes.back().from == next.from * next.extent) {
      axes.back() = {axes.back().extent * next.extent, next.to, next.from};
    } else {
      axes.push_back(next);
    }
  }
  return axes;
}

/// Transposes as many rows as a vector has lanes, by interleaving their halves repeatedly.
template <std::int64_t Size, std::int64_t VectorBytes>
void transpose_square(std::byte* to, std::int64_t to_step, const std::byte* from,
                      std::int64_t from_step) {
  constexpr std::size_t side = VectorBytes / Size;
  using Lane = std::tuple_element_t<std::countr_zero<std::size_t>(Size),
                                    std::tuple<char, short, int, long long>>;
  using Row [[gnu::vector_size(VectorBytes)]] = Lane;
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    Row rows[side];
    (std::memcpy(&rows[I], from + static_cast<std::int64_t>(I) * from_step, VectorBytes), ...);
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
    (std::memcpy(to + static_cast<std::int64_t>(I) * to_step, &rows[I], VectorBytes), ...);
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
  TiledCopy(const Tensor& target, const Tensor& source, CopyAxes planes, CopyAxis down,
            CopyAxis across)
      : to_(static_cast<std::byte*>(const_cast<void*>(target.bytes()))),
        from_(static_cast<const std::byte*>(source.bytes())),
        size_(size_of(source.dtype())),
        convert_(find_converter(source.dtype(), target.dtype(), instruction_set_of(source))),
        read_(tile_reader(size_, std::min(down.extent, across.extent), instruction_set_of(source))),
        planes_(std::move(planes)),
        down_(down),
        across_(across) {
    const std::int64_t capacity = tile_bytes / size_;
    const std::int64_t side = size_ == 1 ? 128 : size_ <= 4 ? 64 : 32;
    columns_ = std::min(across.extent, capacity / std::min(down.extent, side));
    rows_ = std::min(down.extent, capacity / columns_);
  }

  std::int64_t tiles() const {
    std::int64_t count = divide_up(down_.extent, rows_) * divide_up(across_.extent, columns_);
    for (const CopyAxis& axis : planes_) count *= axis.extent;
    return count;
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
    std::for_each(planes_.rbegin(), planes_.rend(), [&](CopyAxis axis) { advance(axis, 1); });

    alignas(64) std::array<std::byte, tile_bytes> tile;
    read_(tile.data(), from, {down.extent, across.extent * size_, down.from}, across);
    const std::int64_t rows_at_once = down.to == across.to * across.extent ? down.extent : 1;
    for (std::int64_t row = 0; row < down.extent; row += rows_at_once) {
      const std::byte* elements = tile.data() + row * across.extent * size_;
      // The processor's own prefetching does not follow such long steps.
      const std::byte* in_next_tile = from + (across.extent + row) * across.from;
      if (row < across.extent) {
        detail::prefetch<detail::CacheLevel::second>(in_next_tile, down.extent * size_);
      }
      if (convert_ != nullptr) {
        convert_(elements, to + row * down.to, rows_at_once * across.extent);
      } else {
        std::memcpy(to + row * down.to, elements, rows_at_once * across.extent * size_);
      }
    }
  }

  std::byte* to_;
  const std::byte* from_;
  std::int64_t size_;
  Converter convert_;
  TileReader read_;
  CopyAxes planes_;
  CopyAxis down_;    // along which the source lies
  CopyAxis across_;  // along which the target lies
  std::int64_t rows_;
  std::int64_t columns_;
};

}  // namespace

Tensor straightened(const Tensor& tensor) {
  constexpr std::int64_t fits_in_cache = 8192;
  if (tensor.ndim() < 2 || tensor.numel() <= fits_in_cache) return tensor;
  const Dims strides = tensor.strides();
  const bool is_across =
      tensor.shape(-1) > 1 &&
      std::abs(strides.back()) * size_of(tensor.dtype()) >= std::int64_t{cache_line};
  const bool has_lines = std::ranges::count(strides, 1) != 0 && std::ranges::count(strides, 0) == 0;
  return is_across && has_lines ? duplicate(tensor) : tensor;
}

bool copy_if_transposed(const Tensor& target, const Tensor& source) {
  if (source.ndim() < 2 || source.numel() < smallest_plane) return false;
  CopyAxes axes = axes_of(target, source);
  const auto take = [&](const CopyAxes::iterator& position) {
    const CopyAxis axis = *position;
    axes.erase(position);
    return axis;
  };
  const auto adjacent = std::find_if(axes.begin(), axes.end(), [&](const CopyAxis& axis) {
    return axis.to == size_of(target.dtype());
  });
  if (adjacent == axes.end() || axes.size() < 2) return false;
  const CopyAxis across = take(adjacent);
  const CopyAxis down = take(std::min_element(axes.begin(), axes.end(), [](auto& a, auto& b) {
    return std::pair(a.from == 0, std::abs(a.from)) < std::pair(b.from == 0, std::abs(b.from));
  }));
  if (down.from == 0 || std::abs(down.from) >= std::abs(across.from) ||
      down.extent * across.extent < smallest_plane) {
    return false;
  }
  const TiledCopy tiled(target, source, std::move(axes), down, across);
  Runtime::of(target.host()).pool.parallel_for(tiled.tiles(), tiled.grain(), tiled);
  return true;
}

}  // namespace tl::core
