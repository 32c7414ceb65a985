#pragma once

// Formulas as data.

#include <tl/abi.h>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "tl/dtype.hpp"

namespace tl::core {

/// Straight-line code for one element. A value is the position of the instruction that gives it.
struct Program {
  using Values = std::vector<std::int32_t>;
  /// Gives the value that takes the place of an inlined program's input.
  using InputMap = std::function<std::int32_t(DType dtype, std::int32_t input)>;

  std::int32_t add(const tl_instruction& instruction);
  std::int32_t add_input(DType dtype, std::int32_t input);
  std::int32_t add_constant(DType dtype, const tl_constant& bits);
  /// Appends those of `source`'s instructions that its `wanted` values need, and returns where
  /// those values are now.
  Values inline_program(const Program& source, std::span<const std::int32_t> wanted,
                        const InputMap& input);
  DType dtype_at(std::int32_t value) const;
  /// Roughly what a device would give for one element of each input. A nonzero `noise` seeds errors
  /// of a few ULP in each instruction, which show how much rounding matters.
  std::vector<tl_constant> estimate(std::span<const tl_constant> inputs, unsigned noise) const;

  std::vector<tl_instruction> instructions;
  std::vector<tl_constant> constants;
  Values results;
};

/// What a plugin's trace function talks to. It checks types, and merges repeated instructions.
class ProgramBuilder : public tl_trace {
 public:
  explicit ProgramBuilder(const tl_host* registry);

  std::int32_t add_constant(DType of, const tl_value& number);
  std::int32_t add_cast(DType to, std::int32_t value);
  std::int32_t add_primitive(std::int32_t number, const std::int32_t* values);

  Program program;

 private:
  std::int32_t add_once(const tl_instruction& instruction);

  std::map<std::array<std::int32_t, 5>, std::int32_t> known_instructions_;
  std::map<std::array<std::uint64_t, 3>, std::int32_t> known_constants_;
};

}  // namespace tl::core
