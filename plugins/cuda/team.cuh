#pragma once

// Threads of one block that share a row. Every thread of the block must make the same calls to
// `join`, with a row or without.

#include <algorithm>
#include <bit>

#include "launch.cuh"

namespace tl_cuda {

/// Past 8, a wider access would gain less than its unrolled code costs.
template <class T>
inline constexpr int pack_width = sizeof(T) == 1 ? 8 : 16 / sizeof(T);

/// The first `count` lanes. It takes one access where the address allows.
template <int Width, class T>
__device__ Pack<T, Width> load_pack(const T* from, int count) {
  using Bits = typename Pack<T, Width>::Bits;
  Bits bits;
  if (count == Width && reinterpret_cast<std::uintptr_t>(from) % sizeof(Bits) == 0) {
    bits = *reinterpret_cast<const Bits*>(from);
  } else {
    Pack<T, Width> pack{};
    for (int i = 0; i < Width; ++i) {
      if (i < count) pack.lanes[i] = from[i];
    }
    bits = from_bits<Bits>(pack);
  }
  return from_bits<Pack<T, Width>>(bits);
}

template <int Width, class T>
__device__ void store_pack(T* to, int count, const Pack<T, Width>& pack) {
  if (count == Width && reinterpret_cast<std::uintptr_t>(to) % sizeof(pack) == 0)
    return pack.store(to);
  for (int i = 0; i < Width; ++i) {
    if (i < count) to[i] = pack.lanes[i];
  }
}

template <int Width>
__device__ int lanes_left(std::int64_t at, std::int64_t end) {
  return end - at < Width ? static_cast<int>(end - at) : Width;
}

struct Team {
  int size;  ///< a power of two, up to a block

  /// Enough that each thread has about four packs of a row.
  template <class T>
  static Team for_row(std::int64_t length) {
    const auto wanted =
        std::min<std::uint64_t>(tl::divide_up(length, 4 * pack_width<T>), block_size);
    return {static_cast<int>(std::bit_ceil(wanted))};
  }

  __device__ int member() const { return static_cast<int>(threadIdx.x) & (size - 1); }
  __device__ std::int64_t number() const {
    return std::int64_t{blockIdx.x} * (block_size / size) + threadIdx.x / size;
  }

  /// Calls `visit(at, count)` for each of this thread's packs in a row.
  template <int Width, class Visit>
  __device__ void for_each_pack(std::int64_t length, const Visit& visit) const {
    for (std::int64_t at = member() * Width; at < length; at += size * Width) {
      visit(at, lanes_left<Width>(at, length));
    }
  }

  /// Calls `visit(element, index)` for this thread's part of a row. Which part that is, and so the
  /// order of a sum, does not depend on the row's address.
  template <class T, class Visit>
  __device__ void read(const T* row, std::int64_t length, const Visit& visit) const {
    constexpr int width = pack_width<T>;
    std::int64_t at = member() * width;
    if (reinterpret_cast<std::uintptr_t>(row) % sizeof(Pack<T, width>) == 0) {
      const int step = size * width;
      for (; at + step + width <= length; at += 2 * step) {  // two loads in flight
        const Pack<T, width> packs[]{Pack<T, width>::load(row + at),
                                     Pack<T, width>::load(row + at + step)};
#pragma unroll
        for (int i = 0; i < 2 * width; ++i)
          visit(packs[i / width].lanes[i % width], at + i / width * step + i % width);
      }
    }
    for (; at < length; at += size * width) {
      const int count = lanes_left<width>(at, length);
      const auto pack = load_pack<width>(row + at, count);
#pragma unroll
      for (int i = 0; i < width; ++i) {
        if (i < count) visit(pack.lanes[i], at + i);
      }
    }
  }

  /// Gives every member the whole team's total, by a commutative `combine`.
  template <class Total, class Combine>
  __device__ Total join(Total total, const Combine& combine) const {
    constexpr int warp = 32;
    for (int distance = 1; distance < size && distance < warp; distance *= 2) {
      total = combine(total, from_partner(total, distance));
    }
    if (size <= warp) return total;

    __shared__ Total of_warps[block_size / warp];
    if (threadIdx.x % warp == 0) of_warps[threadIdx.x / warp] = total;
    __syncthreads();
    const Total* own = of_warps + (threadIdx.x - member()) / warp;
    total = own[0];
    for (int i = 1; i < size / warp; ++i) total = combine(total, own[i]);
    __syncthreads();  // before a later join writes there
    return total;
  }

 private:
  template <class Total>
  __device__ static Total from_partner(const Total& total, int distance) {
    unsigned words[(sizeof(Total) + 3) / 4]{};
    memcpy(words, &total, sizeof(Total));
    for (unsigned& word : words) word = __shfl_xor_sync(~0U, word, distance);
    return from_bits<Total>(words);
  }
};

}  // namespace tl_cuda
