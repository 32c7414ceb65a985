#pragma once

// Formulas as data: what a trace tells the host, checked and with nothing repeated or unused.

#include <tl/abi.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <map>
#include <span>
#include <vector>

#include "elementwise.hpp"

namespace tl::core {

struct Program {
  std::vector<tl_instruction> instructions;
  std::vector<tl_constant> constants;
  std::vector<std::int32_t> results;
  /// For each of the program's inputs, the operand that it reads.
  std::vector<std::int32_t> input_operands;

  /// A constant that each run takes from an operand.
  struct Parameter {
    std::int32_t constant;
    std::int32_t operand;
  };
  std::vector<Parameter> parameters;

  /// Appends its constants to `list`, with the values that these operands give the parameters.
  void bind_constants(const LoopOperands& inputs, auto& list) const {
    const std::size_t first = list.size();
    list.insert(list.end(), constants.begin(), constants.end());
    for (const auto [constant, operand] : parameters) {
      const Tensor& number = *inputs[operand].tensor;
      std::memcpy(&list[first + constant], number.bytes(), size_of(number.dtype()));
    }
  }
};

/// Its values are positions in the list of instructions.
class ProgramBuilder : public tl_trace {
 public:
  explicit ProgramBuilder(const tl_host* registry);

  std::int32_t read_input(DType stored, std::int32_t operand);
  std::int32_t read_parameter(DType stored, std::int32_t operand);
  std::int32_t add_constant(DType of, const tl_value& number);
  std::int32_t add_cast(DType to, std::int32_t value);
  std::int32_t add_primitive(std::int32_t primitive, const std::int32_t* values);

  DType dtype_at(std::int32_t value) const;
  Program finish(std::span<const std::int32_t> results) const;

 private:
  using Operands = std::array<std::int32_t, 3>;

  std::int32_t add(std::int32_t primitive, DType of, Operands operands);

  struct Constant {
    tl_constant bits{};
    std::int32_t operand = -1;  // for a parameter
  };

  std::vector<tl_instruction> instructions_;
  std::vector<Constant> constants_;
  std::map<std::array<std::int32_t, 5>, std::int32_t> known_instructions_;
  std::map<std::array<std::uint64_t, 3>, std::int32_t> known_constants_;
};

}  // namespace tl::core
