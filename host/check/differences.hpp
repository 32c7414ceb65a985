#pragma once

#include "trial.hpp"

namespace tl::host::checks {

/// Holds some elements of each gradient against finite differences, and describes the first that is
/// wrong. An element is passed over where the differences disagree among themselves, as at a kink.
std::string first_wrong_gradient(const Registry& registry, const Trial& trial, const Arrays& inputs,
                                 const Results& results);

}  // namespace tl::host::checks
