#pragma once

#include <optional>

#include "cases.hpp"
#include "trial.hpp"

namespace tl::host::checks {

/// The op's widest dtype of this one's kind, real or complex, if that is wider.
std::optional<DType> wider_than(DType dtype, const OpSchema& schema);

struct Disagreement {
  bool is_overflow;  ///< the narrow result is NaN or infinite, and the wide one would fit
  std::string text;
};

/// Runs the op on the same numbers in the wide dtype. Results may differ by rounding, and by as
/// much as rounding the inputs could change them, so a jump or an ill-conditioned result is no
/// fault.
std::optional<Disagreement> compare_with_wider(const Registry& registry, const Trial& trial,
                                               const Arrays& inputs, const Results& results,
                                               const Case& tried, DType wide);

}  // namespace tl::host::checks
