#include "source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tl/dtype.hpp>

#include "../gpu/program_text.hpp"
#include "grid.hpp"

namespace tl_cuda {
namespace {

using gpu::dtype_of;
using gpu::instructions_of;
using tl::DType;

const char* stored_type(DType dtype) {
  constexpr std::array<const char*, tl::dtype_count> names{
      "bool",           "signed char",    "short",          "int",  "Int64",  "unsigned char",
      "unsigned short", "unsigned",       "Uint64",         "Half", "BFloat", "float",
      "double",         "Complex<float>", "Complex<double>"};
  return names.at(static_cast<std::size_t>(dtype));
}

constexpr std::array spellings = std::to_array<gpu::Spelling>({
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

class Writer final : public gpu::ProgramWriter {
 public:
  Writer(const tl_program& program, const Variant& variant)
      : ProgramWriter(program, spellings), variant_(variant) {}

  std::string loads() const {
    std::string text;
    for (const tl_instruction& step : instructions_of(program())) {
      if (step.primitive != TL_PRIMITIVE_INPUT) continue;
      text += fmt::format("    const auto in{0} = at.template {1}<{2}>({0});\n", step.operands[0],
                          is_broadcast(step.operands[0]) ? "load_one" : "load",
                          stored_type(dtype_of(step)));
    }
    for (std::int32_t i = 0; i < program().output_count; ++i) {
      text += fmt::format("    Pack<{}, At::width> out{};\n",
                          stored_type(dtype_at(program().results[i])), i);
    }
    return text;
  }

  std::string stores() const {
    std::string text;
    for (std::int32_t i = 0; i < program().output_count; ++i) {
      text += fmt::format("    at.store({}, out{});\n", program().input_count + i, i);
    }
    return text;
  }

 private:
  bool is_broadcast(std::int32_t input) const { return (variant_.broadcast >> input & 1) != 0; }
  std::string as_stored(std::int32_t value) const {
    return name(value) + (dtype_at(value) == DType::complex128 ? ".standard()" : "");
  }

  const char* type(DType dtype) const override {
    return dtype == DType::complex128 ? "tl::math::Complex" : stored_type(dtype);
  }
  std::string input(std::int32_t number, DType /*dtype*/) const override {
    return fmt::format("in{}{}", number, is_broadcast(number) ? "" : ".lanes[lane]");
  }
  std::string constant(std::int32_t number, DType dtype) const override {
    return fmt::format("from_bits<{}>(arguments.constants[{}])", stored_type(dtype), number);
  }
  std::string cast(std::int32_t value, DType to) const override {
    return fmt::format("convert<{}>({})", stored_type(to), as_stored(value));
  }
  std::string definition(const std::string& name, DType dtype,
                         const std::string& expression) const override {
    return fmt::format("      const {} {} = {};\n", type(dtype), name, expression);
  }
  std::string output(std::int32_t number, std::int32_t value) const override {
    return fmt::format("      out{}.lanes[lane] = {};\n", number, as_stored(value));
  }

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

}  // namespace tl_cuda
