#pragma once

#include <map>

#include "engine/executor.hpp"

namespace tl::core {

/// Copies of wrapped memory, for work that reads it later, when its owner may have changed it.
/// Memory that is used again shares its copy, for as long as the two are equal.
class Snapshots {
 public:
  /// The tensor's present elements, under its id.
  Tensor of(Executor& executor, const Tensor& wrapped);
  void clear() { *this = {}; }

 private:
  struct Entry {
    Tensor copy;
    Tensor latest;  ///< the view of it that was last handed out

    Tensor hand_out(const Tensor& wrapped, Dims strides, std::int64_t offset);
  };

  /// Copies of memory with no gaps, by its address. Each serves any view that lies within it.
  std::map<std::intptr_t, Entry> blocks_;
  /// The others, by address and then extents and strides in the order of memory.
  std::map<SmallVector<std::int64_t, 10>, Entry> scattered_;
};

}  // namespace tl::core
