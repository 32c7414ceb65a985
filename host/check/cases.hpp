#pragma once

#include <optional>

#include "array.hpp"

namespace tl::host::checks {

enum class Elements : std::uint8_t {
  drawn,
  extreme,  ///< some are NaN, infinite or huge. Any result or error will do, short of a crash
  zeros,    ///< all of the first input's
};

/// One call to try. Unless it is one of the op's own samples it is a guess, which the op may
/// refuse.
struct Case {
  Sample sample;
  DType dtype;
  Range floats{-2, 2};                    ///< for the inputs that declare no range
  std::optional<std::size_t> declared{};  ///< the number of the op's sample
  Elements elements = Elements::drawn;
  /// Another call, which is made first and must have no effect on this one.
  std::optional<Sample> earlier{};

  /// "float32 x (3, 4), alpha=1.5"
  std::string text(const OpSchema& schema) const;
  bool is_far_out() const { return floats.high > 10; }
  bool is_tiny() const { return floats.high < 0.01; }
  /// Whether its floats are so large or small that two right ways to compute may differ.
  bool is_hard() const { return is_far_out() || is_tiny(); }
  Arrays draw_inputs(const OpSchema& schema, unsigned seed) const;
};

/// The same on every run, so that a case's number names it.
std::vector<Case> cases_for(const OpSchema& schema);

/// The last stands for all the variadic ones.
const InputSchema& input_of(const OpSchema& schema, std::size_t index);

/// Seeded, the same in every float dtype, and never near zero, where it would hide a wrong
/// derivative; but zero where the output is not finite.
Array draw_upstream(const Array& output);

}  // namespace tl::host::checks
