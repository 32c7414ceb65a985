#pragma once

// Writing a program as straight-line code, in whichever language.

#include <fmt/format.h>
#include <tl/abi.h>

#include <algorithm>
#include <span>
#include <string>
#include <tl/dtype.hpp>
#include <tl/error.hpp>

namespace gpu {

inline tl::DType dtype_of(const tl_instruction& step) { return static_cast<tl::DType>(step.dtype); }

inline std::span<const tl_instruction> instructions_of(const tl_program& program) {
  return {program.instructions, program.instructions + program.instruction_count};
}

/// Whether its kernel needs somewhere to report a division by zero.
inline bool can_fault(const tl_program& program) {
  const auto steps = instructions_of(program);
  return std::any_of(steps.begin(), steps.end(), [](const tl_instruction& step) {
    return tl::dtypes::integers.contains(dtype_of(step)) &&
           (step.primitive == TL_PRIMITIVE_DIV || step.primitive == TL_PRIMITIVE_REM ||
            step.primitive == TL_PRIMITIVE_POW);
  });
}

/// Formats for fmt, which take the operands in order, and their type as {type}.
struct Spelling {
  std::int32_t primitive;
  const char* usual;
  const char* for_integers = usual;
};

/// Names the values v0, v1, and so on. The program's name is left out, so no text of a plugin's
/// reaches a compiler.
class ProgramWriter {
 public:
  ProgramWriter(const tl_program& program, std::span<const Spelling> spellings)
      : program_(program), spellings_(spellings) {}
  virtual ~ProgramWriter() = default;
  ProgramWriter(const ProgramWriter&) = delete;
  ProgramWriter& operator=(const ProgramWriter&) = delete;

  std::string arithmetic() const {
    std::string text;
    for (std::int32_t i = 0; const tl_instruction& step : instructions_of(program_)) {
      text += definition(name(i++), dtype_of(step), expression(step));
    }
    for (std::int32_t i = 0; i < program_.output_count; ++i) text += output(i, program_.results[i]);
    return text;
  }

 protected:
  static std::string name(std::int32_t value) { return fmt::format("v{}", value); }
  const tl_program& program() const { return program_; }
  tl::DType dtype_at(std::int32_t value) const { return dtype_of(program_.instructions[value]); }

  virtual const char* type(tl::DType dtype) const = 0;
  virtual std::string input(std::int32_t number, tl::DType dtype) const = 0;
  virtual std::string constant(std::int32_t number, tl::DType dtype) const = 0;
  virtual std::string cast(std::int32_t value, tl::DType to) const = 0;
  /// These two are statements.
  virtual std::string definition(const std::string& name, tl::DType dtype,
                                 const std::string& expression) const = 0;
  virtual std::string output(std::int32_t number, std::int32_t value) const = 0;

 private:
  std::string expression(const tl_instruction& step) const {
    const auto [a, b, c] = step.operands;
    if (step.primitive == TL_PRIMITIVE_INPUT) return input(a, dtype_of(step));
    if (step.primitive == TL_PRIMITIVE_CONSTANT) return constant(a, dtype_of(step));
    if (step.primitive == TL_PRIMITIVE_CAST) return cast(a, dtype_of(step));
    const auto spelling =
        std::find_if(spellings_.begin(), spellings_.end(),
                     [&](const Spelling& known) { return known.primitive == step.primitive; });
    if (spelling == spellings_.end()) {
      tl::fail(tl::ErrorKind::device, "the device's plugin lacks primitive ", step.primitive,
               "; upgrade it");
    }
    const bool is_integer = tl::dtypes::integers.contains(dtype_at(a));
    return fmt::format(fmt::runtime(is_integer ? spelling->for_integers : spelling->usual), name(a),
                       name(b), name(c), fmt::arg("type", type(dtype_at(a))));
  }

  const tl_program& program_;
  std::span<const Spelling> spellings_;
};

}  // namespace gpu
