#pragma once

#include <string_view>

/// Gives bytes to the parser of "npy", "safetensors", "manifest" or "expression". Returns whether
/// it took them. Anything but that or a tl::Error is a fault.
bool try_parser(std::string_view parser, std::string_view bytes);
