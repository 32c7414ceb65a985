#pragma once

// How loops run off the CPU, alone or fused: each is traced once, and the device gets a program.

#include "engine/loop.hpp"
#include "program/program.hpp"

namespace tl::core {

/// As `run_pass`. The device runs once for each TL_MAX_LOOP_INPUTS stored outputs.
void run_on_device(Place place, std::span<const Launch> launches, const char* name);

/// Refuses a program that, on a few sample elements, is plainly not what the op's CPU loop
/// computes. A formula can be overloaded on its number type, and nothing else would reveal that.
void check_trace(Host& host, const Program& program, const Launch& launch);

}  // namespace tl::core
