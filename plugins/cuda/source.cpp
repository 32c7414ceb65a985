#include "source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <tl/dtype.hpp>

#include "grid.hpp"

namespace tl_cuda {
namespace {

using tl::DType;

DType dtype_of(const tl_instruction& instruction) { return static_cast<DType>(instruction.dtype); }

std::span<const tl_instruction> instructions_of(const tl_program& program) {
  return {program.instructions, program.instructions + program.instruction_count};
}

const char* stored_type(DType dtype) {
  constexpr std::array<const char*, tl::dtype_count> names{
      "bool",           "signed char",    "short",          "int",  "Int64",  "unsigned char",
      "unsigned short", "unsigned",       "Uint64",         "Half", "BFloat", "float",
      "double",         "Complex<float>", "Complex<double>"};
  return names.at(static_cast<std::size_t>(dtype));
}

const char* computed_type(DType dtype) {
  return dtype == DType::complex128 ? "tl::math::Complex" : stored_type(dtype);
}

struct Spelling {
  std::int32_t primitive;
  const char* usual;
  const char* for_integers = usual;
};

constexpr std::array spellings = std::to_array<Spelling>({
    {TL_PRIMITIVE_SELECT, "{} ? {} : {}"},
    {TL_PRIMITIVE_NOT, "!{}"},
    {TL_PRIMITIVE_AND, "{} && {}"},
    {TL_PRIMITIVE_OR, "{} || {}"},
    {TL_PRIMITIVE_EQUAL, "{} == {}"},
    {TL_PRIMITIVE_LESS, "{} < {}"},
    {TL_PRIMITIVE_LESS_EQUAL, "{} <= {}"},
    {TL_PRIMITIVE_REM, "fmod({}, {})", "integer::remainder({}, {}, arguments.site)"},
    {TL_PRIMITIVE_MAXIMUM, "maximum({}, {})"},
    {TL_PRIMITIVE_MINIMUM, "minimum({}, {})"},
    {TL_PRIMITIVE_FLOOR, "floor({})", "{}"},
    {TL_PRIMITIVE_CEIL, "ceil({})", "{}"},
    {TL_PRIMITIVE_TRUNC, "trunc({})", "{}"},
    {TL_PRIMITIVE_ROUND, "rint({})", "{}"},
    {TL_PRIMITIVE_ADD, "{} + {}", "wrapping({}) + wrapping({})"},
    {TL_PRIMITIVE_SUB, "{} - {}", "wrapping({}) - wrapping({})"},
    {TL_PRIMITIVE_MUL, "{} * {}", "wrapping({}) * wrapping({})"},
    {TL_PRIMITIVE_DIV, "{} / {}", "integer::divide({}, {}, arguments.site)"},
    {TL_PRIMITIVE_POW, "pow({}, {})", "integer::power({}, {}, arguments.site)"},
    {TL_PRIMITIVE_FMA, "fma({}, {}, {})", "wrapping({}) * wrapping({}) + wrapping({})"},
    {TL_PRIMITIVE_NEG, "-{}", "0 - wrapping({})"},
    {TL_PRIMITIVE_SIGN, "sign({})", "integer::sign({})"},
    {TL_PRIMITIVE_ABS, "abs({})", "wrapping({0}) * wrapping(integer::sign({0}))"},
    {TL_PRIMITIVE_SQRT, "sqrt({})"},
    {TL_PRIMITIVE_EXP, "exp({})"},
    {TL_PRIMITIVE_EXPM1, "expm1({})"},
    {TL_PRIMITIVE_LOG, "log({})"},
    {TL_PRIMITIVE_LOG1P, "log1p({})"},
    {TL_PRIMITIVE_SIN, "sin({})"},
    {TL_PRIMITIVE_COS, "cos({})"},
    {TL_PRIMITIVE_TANH, "tanh({})"},
    {TL_PRIMITIVE_ERF, "erf({})"},
    {TL_PRIMITIVE_COPYSIGN, "copysign({}, {})"},
    {TL_PRIMITIVE_MUL_ADD, "fma({}, {}, {})"},
    {TL_PRIMITIVE_IMAG, "imag({})"},
    {TL_PRIMITIVE_COMPLEX, "tl::math::Complex({}, {})"},
});

class Writer {
 public:
  Writer(const tl_program& program, const Variant& variant)
      : program_(program), variant_(variant) {}

  std::string loads() const {
    std::string text;
    for (const tl_instruction& step : instructions_of(program_)) {
      if (step.primitive != TL_PRIMITIVE_INPUT) continue;
      text += fmt::format("    const auto in{0} = at.template {1}<{2}>({0});\n", step.operands[0],
                          is_broadcast(step) ? "load_one" : "load", stored_type(dtype_of(step)));
    }
    for (std::int32_t i = 0; i < program_.output_count; ++i) {
      text += fmt::format("    Pack<{}, At::width> out{};\n",
                          stored_type(dtype_at(program_.results[i])), i);
    }
    return text;
  }

  std::string arithmetic() const {
    std::string text;
    for (int i = 0; const tl_instruction& step : instructions_of(program_)) {
      text += fmt::format("      const {} v{} = {};\n", computed_type(dtype_of(step)), i++,
                          expression(step));
    }
    for (std::int32_t i = 0; i < program_.output_count; ++i) {
      text += fmt::format("      out{}.lanes[lane] = {};\n", i, as_stored(program_.results[i]));
    }
    return text;
  }

  std::string stores() const {
    std::string text;
    for (std::int32_t i = 0; i < program_.output_count; ++i) {
      text += fmt::format("    at.store({}, out{});\n", program_.input_count + i, i);
    }
    return text;
  }

 private:
  DType dtype_at(std::int32_t value) const { return dtype_of(program_.instructions[value]); }
  bool is_broadcast(const tl_instruction& input) const {
    return (variant_.broadcast >> input.operands[0] & 1) != 0;
  }

  std::string as_stored(std::int32_t value) const {
    return fmt::format("v{}{}", value, dtype_at(value) == DType::complex128 ? ".standard()" : "");
  }

  std::string expression(const tl_instruction& step) const {
    const auto [a, b, c] = step.operands;
    const char* type = stored_type(dtype_of(step));
    switch (step.primitive) {
      case TL_PRIMITIVE_INPUT:
        return fmt::format("in{}{}", a, is_broadcast(step) ? "" : ".lanes[lane]");
      case TL_PRIMITIVE_CONSTANT:
        return fmt::format("from_bits<{}>(arguments.constants[{}])", type, a);
      case TL_PRIMITIVE_CAST:
        return fmt::format("convert<{}>({})", type, as_stored(a));
      default:
        break;
    }
    const auto* spelling =
        std::find_if(spellings.begin(), spellings.end(),
                     [&](const Spelling& known) { return known.primitive == step.primitive; });
    if (spelling == spellings.end()) {
      tl::fail(tl::ErrorKind::device, "the cuda plugin lacks primitive ", step.primitive,
               "; upgrade it");
    }
    const auto name = [](std::int32_t value) { return fmt::format("v{}", value); };
    const bool is_integer = tl::dtypes::integers.contains(dtype_at(a));
    return fmt::format(fmt::runtime(is_integer ? spelling->for_integers : spelling->usual), name(a),
                       name(b), name(c));
  }

  const tl_program& program_;
  const Variant& variant_;
};

constexpr const char* outline = R"(#include "elementwise.cuh"
{complex}
using namespace tl_cuda;
using integer::wrapping;

extern "C" __global__ void __launch_bounds__({block_size})
{name}(const __grid_constant__ Arguments<{rank}, {operands}, {constants}> arguments) {{
  run_thread<{index}, {width}>(arguments, [&]<class At>(const At& at) {{
{loads}#pragma unroll
    for (int lane = 0; lane < At::width; ++lane) {{
{arithmetic}    }}
{stores}  }});
}}
)";

}  // namespace

std::string kernel_source(const tl_program& program, const Variant& variant) {
  const auto steps = instructions_of(program);
  const bool is_complex = std::any_of(steps.begin(), steps.end(), [](const tl_instruction& step) {
    return dtype_of(step) == DType::complex128;
  });
  const Writer writer(program, variant);
  return fmt::format(
      fmt::runtime(outline), fmt::arg("complex", is_complex ? "#include \"complex.hpp\"\n" : ""),
      fmt::arg("block_size", block_size), fmt::arg("name", generated_name),
      fmt::arg("rank", variant.rank),
      fmt::arg("operands", program.input_count + program.output_count),
      fmt::arg("constants", std::max(program.constant_count, 1)),
      fmt::arg("index", variant.has_wide_indices ? "Int64" : "int"),
      fmt::arg("width", variant.width), fmt::arg("loads", writer.loads()),
      fmt::arg("arithmetic", writer.arithmetic()), fmt::arg("stores", writer.stores()));
}

bool can_fault(const tl_program& program) {
  const auto steps = instructions_of(program);
  return std::any_of(steps.begin(), steps.end(), [](const tl_instruction& step) {
    return tl::dtypes::integers.contains(dtype_of(step)) &&
           (step.primitive == TL_PRIMITIVE_DIV || step.primitive == TL_PRIMITIVE_REM ||
            step.primitive == TL_PRIMITIVE_POW);
  });
}

}  // namespace tl_cuda
