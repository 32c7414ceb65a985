#pragma once

#include <array>
#include <functional>
#include <span>
#include <tl/strided_layout.hpp>
#include <utility>

namespace indexing {

using Offsets = tl::Offsets<2>;
using Layout = tl::StridedLayout<2>;

/// Elements that are adjacent both in x and in the dense tensor.
struct Run {
  std::int64_t in_x;
  std::int64_t in_dense;
  std::int64_t length;
};
using Runs = std::span<const Run>;

/// Hands runs on in batches, so that a call's cost is shared among many.
class RunBuffer {
 public:
  explicit RunBuffer(const std::function<void(Runs)>& take) : take_(take) {}

  void add(Offsets at, std::int64_t length) {
    runs_[filled_] = {at[0], at[1], length};
    if (++filled_ == runs_.size()) flush();
  }

  void add(Offsets origin, const Layout& layout) {
    const Offsets step = layout.innermost().stride;
    layout.for_each_row(0, layout.count, [&](Offsets row, std::int64_t length) {
      if (step == Offsets{1, 1}) return add(origin + row, length);
      for (std::int64_t i = 0; i < length; ++i) add(origin + row + step * i, 1);
    });
  }

  void flush() { take_({runs_.data(), std::exchange(filled_, 0)}); }

 private:
  const std::function<void(Runs)>& take_;
  std::array<Run, 256> runs_;
  std::uint32_t filled_ = 0;
};

}  // namespace indexing
