#pragma once

#include "trial.hpp"

namespace tl::host::checks {

struct GradientVerdict {
  std::string fault;      ///< the first wrong element, in words
  bool confirms = false;  ///< whether any element was seen to be right
};

/// Holds some elements of each gradient against finite differences. An element is passed over where
/// the differences disagree among themselves, as at a kink.
GradientVerdict judge_gradients(const Registry& registry, const Trial& trial, const Arrays& inputs,
                                const Results& results);

}  // namespace tl::host::checks
