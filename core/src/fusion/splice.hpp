#pragma once

// A device's fusion: the steps' programs are joined into one.

#include <span>
#include <string>

#include "../runtime.hpp"
#include "step.hpp"

namespace tl::core {

/// One run of the device for each TL_MAX_LOOP_INPUTS stores.
void run_spliced(Runtime& runtime, const Accelerator& accelerator, const std::string& name,
                 const Steps& steps, std::span<const Store> stores);

}  // namespace tl::core
