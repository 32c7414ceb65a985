#pragma once

#include <tl/abi.h>

#include <compare>
#include <cstdint>
#include <string>

namespace tl_cuda {

inline constexpr const char* generated_name = "tl_elementwise";

/// All that a program's kernel knows of its operands' layout before it is launched.
struct Variant {
  int rank = 1;
  int width = 1;                ///< the elements that a thread moves with one access
  std::uint32_t broadcast = 0;  ///< a bit for each input that stays put within those
  bool has_wide_indices = false;

  auto operator<=>(const Variant&) const = default;
};

std::string kernel_source(const tl_program& program, const Variant& variant);

}  // namespace tl_cuda
