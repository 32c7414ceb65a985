#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "emulator.hpp"

namespace cub {

struct DeviceRadixSort {
  template <class T>
  static cudaError_t SortPairs(void* scratch, std::size_t& room, const T* keys, T* sorted_keys,
                               const T* values, T* sorted_values, std::int64_t count, int first_bit,
                               int end_bit, cudaStream_t stream) {
    if (scratch == nullptr) {
      room = 1;
      return cudaSuccess;
    }
    return emulator::enqueue(stream, [=] {
      const auto digits = [&](std::int64_t i) {
        return keys[i] << (64 - end_bit) >> (64 - end_bit + first_bit);
      };
      std::vector<std::int64_t> order(count);
      std::iota(order.begin(), order.end(), 0);
      std::stable_sort(order.begin(), order.end(),
                       [&](auto a, auto b) { return digits(a) < digits(b); });
      for (std::int64_t i = 0; i < count; ++i) {
        sorted_keys[i] = keys[order[i]];
        sorted_values[i] = values[order[i]];
      }
    });
  }
};

}  // namespace cub
