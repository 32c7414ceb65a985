#include "program.hpp"

#include <array>
#include <bit>

#include "../gpu/program_text.hpp"
#include "elementwise.hpp"

namespace tl_wgpu {
namespace {

using tl::DType;

// Each names its operands by position, since fmt does not mix that with counting them.
constexpr std::array spellings = std::to_array<gpu::Spelling>({
    {TL_PRIMITIVE_SELECT, "select({2}, {1}, {0})"},
    {TL_PRIMITIVE_NOT, "!{0}"},
    {TL_PRIMITIVE_AND, "{0} & {1}"},
    {TL_PRIMITIVE_OR, "{0} | {1}"},
    {TL_PRIMITIVE_EQUAL, "equal({0}, {1})", "{0} == {1}"},
    {TL_PRIMITIVE_LESS, "less({0}, {1})", "{0} < {1}"},
    {TL_PRIMITIVE_LESS_EQUAL, "less_equal({0}, {1})", "{0} <= {1}"},
    // Vulkan leaves % undefined for negative operands.
    {TL_PRIMITIVE_REM, "remainder({0}, {1})", "{0} - div_{type}({0}, {1}) * {1}"},
    {TL_PRIMITIVE_MAXIMUM, "max_{type}({0}, {1})"},
    {TL_PRIMITIVE_MINIMUM, "min_{type}({0}, {1})"},
    {TL_PRIMITIVE_FLOOR, "copysign(floor({0}), {0})", "{0}"},
    {TL_PRIMITIVE_CEIL, "copysign(ceil({0}), {0})", "{0}"},
    {TL_PRIMITIVE_TRUNC, "copysign(trunc({0}), {0})", "{0}"},
    {TL_PRIMITIVE_ROUND, "copysign(round({0}), {0})", "{0}"},
    {TL_PRIMITIVE_ADD, "add_{type}({0}, {1})"},
    {TL_PRIMITIVE_SUB, "sub_f32({0}, {1})", "{0} - {1}"},
    {TL_PRIMITIVE_MUL, "mul_{type}({0}, {1})"},
    {TL_PRIMITIVE_DIV, "div_{type}({0}, {1})"},
    {TL_PRIMITIVE_POW, "power({0}, {1})", "pow_{type}({0}, {1})"},
    {TL_PRIMITIVE_FMA, "fused({0}, {1}, {2})", "{0} * {1} + {2}"},
    {TL_PRIMITIVE_NEG, "negated({0})", "{type}() - {0}"},
    {TL_PRIMITIVE_SIGN, "sign_of({0})", "{type}({0} > {type}()) - {type}({0} < {type}())"},
    {TL_PRIMITIVE_ABS, "magnitude({0})", "select({0}, {type}() - {0}, {0} < {type}())"},
    {TL_PRIMITIVE_SQRT, "square_root({0})"},
    {TL_PRIMITIVE_EXP, "exponential({0})"},
    {TL_PRIMITIVE_EXPM1, "exp_minus_one({0})"},
    {TL_PRIMITIVE_LOG, "logarithm({0})"},
    {TL_PRIMITIVE_LOG1P, "log_one_plus({0})"},
    {TL_PRIMITIVE_SIN, "sine({0})"},
    {TL_PRIMITIVE_COS, "cosine({0})"},
    {TL_PRIMITIVE_TANH, "hyperbolic_tangent({0})"},
    {TL_PRIMITIVE_ERF, "error_function({0})"},
    {TL_PRIMITIVE_COPYSIGN, "copysign({0}, {1})"},
    {TL_PRIMITIVE_MUL_ADD, "kept(fma({0}, {1}, {2}))"},
});

class WgslWriter final : public gpu::ProgramWriter {
 public:
  explicit WgslWriter(const tl_program& program) : ProgramWriter(program, spellings) {
    for (const tl_instruction& step : gpu::instructions_of(program)) require_dtypes(step);
  }

 private:
  void require_dtypes(const tl_instruction& step) const {
    const bool only_moves = step.primitive <= TL_PRIMITIVE_CAST;
    const DType dtype =
        only_moves ? gpu::dtype_of(step)
                   : dtype_at(step.operands[step.primitive == TL_PRIMITIVE_SELECT ? 1 : 0]);
    // A formula computes on bools as bytes. No tensor here has that dtype.
    if (computed_dtypes.contains(dtype) || dtype == DType::uint8) return;
    if (dtype == DType::int64 && only_moves) return;
    tl::fail(tl::ErrorKind::dtype, "has no kernel for ", dtype, " on wgpu; cast to one of ",
             computed_dtypes);
  }

  const char* type(DType dtype) const override { return type_of(dtype); }
  std::string input(std::int32_t number, DType /*dtype*/) const override {
    return fmt::format("x{}", number);
  }
  std::string constant(std::int32_t number, DType dtype) const override {
    const auto word = [&](int half) {
      return fmt::format("u32(constants({}))", 2 * number + half);
    };
    return dtype == DType::int64 ? fmt::format("wide({}, {})", word(0), word(1))
                                 : from_word(dtype, word(0));
  }
  std::string cast(std::int32_t value, DType to) const override {
    const bool is_float = dtype_at(value) == DType::float32;
    if (is_float && to == DType::boolean) return fmt::format("!is_zero({})", name(value));
    if (dtype_at(value) == DType::boolean && to != DType::int64) {
      return fmt::format("{}({})", type(to), name(value));
    }
    std::string wide = fmt::format("wide_of_{}({})", type(dtype_at(value)), name(value));
    switch (to) {
      case DType::boolean:
        return fmt::format("any({} != wide())", wide);
      case DType::float32:
        return fmt::format("f32_of_wide({})", wide);
      case DType::int64:
        return wide;
      default:
        return is_float ? fmt::format("saturated_{}({})", type(to), wide)
                        : from_word(to, wide + ".x");
    }
  }
  std::string definition(const std::string& name, DType dtype,
                         const std::string& expression) const override {
    return fmt::format("let {} = ({}){};\n", name, expression,
                       dtype == DType::uint8 ? " & 255u" : "");
  }
  std::string output(std::int32_t number, std::int32_t value) const override {
    return fmt::format("let y{} = {};\n", number, name(value));
  }
};

tl::Tensors shared(std::span<tl_tensor* const> handles) {
  tl::Tensors tensors;
  for (tl_tensor* handle : handles) tensors.push_back(tl::Tensor::share(handle));
  return tensors;
}

}  // namespace

void run_program(const tl_program& program, std::span<tl_tensor* const> inputs,
                 std::span<tl_tensor* const> outputs) {
  const tl::Tensors results = shared(outputs);
  Shader shader(results[0]);
  tl::Shape words;
  for (const tl_constant& constant : std::span(program.constants, program.constant_count)) {
    const auto halves = std::bit_cast<std::array<std::int32_t, 2>>(constant.words[0]);
    words.insert(words.end(), halves.begin(), halves.end());
  }
  shader.numbers("constants", words);
  if (gpu::can_fault(program)) shader.report_faults_as(program.name);
  map(shader, results, shared(inputs), WgslWriter(program).arithmetic());
}

}  // namespace tl_wgpu
