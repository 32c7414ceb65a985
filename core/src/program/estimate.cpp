#include <cmath>
#include <random>

#include "program/primitives.hpp"
#include "program/program.hpp"
#include "tensor/conversion.hpp"

namespace tl::core {
namespace {

/// Where the ABI or IEEE 754 leaves a choice, the result that the reference does not give.
tl_constant other_choice(std::int32_t primitive, const tl_constant* operands, DType dtype,
                         const tl_constant& usual) {
  const auto read = [&](const tl_constant& element) { return element_as<double>(element, dtype); };
  if (primitive == TL_PRIMITIVE_MUL_ADD) {
    const tl_constant product = element_from(read(operands[0]) * read(operands[1]), dtype);
    return element_from(read(product) + read(operands[2]), dtype);
  }
  const bool takes_nans_sign = primitive == TL_PRIMITIVE_COPYSIGN && std::isnan(read(operands[1]));
  return takes_nans_sign ? element_from(-read(usual), dtype) : usual;
}

tl_constant disturbed(const tl_constant& exact, DType dtype, std::mt19937& random) {
  const double error = dtype == DType::float32 ? 0x1p-21 : 0x1p-50;
  const auto moved = [&](double part) {
    return part * (random() % 2 == 0 ? 1 + error : 1 - error);
  };
  const auto number = element_as<std::complex<double>>(exact, dtype);
  return element_from(std::complex{moved(number.real()), moved(number.imag())}, dtype);
}

}  // namespace

std::vector<tl_constant> Program::estimate(std::span<const tl_constant> inputs,
                                           unsigned noise) const {
  std::mt19937 random(noise);
  std::vector<tl_constant> values;
  const auto evaluate = [&](const tl_instruction& instruction) {
    const auto& [number, abi_dtype, positions] = instruction;
    const auto dtype = static_cast<DType>(abi_dtype);
    if (number == TL_PRIMITIVE_INPUT) return inputs[positions[0]];
    if (number == TL_PRIMITIVE_CONSTANT) return constants[positions[0]];
    const DType given = dtype_at(positions[0]);
    if (number == TL_PRIMITIVE_CAST) return convert_one(values[positions[0]], given, dtype);
    const Primitive& primitive = primitive_numbered(number);
    std::array<tl_constant, 3> operands{};
    for (int i = 0; i < primitive.arity; ++i) operands[i] = values[positions[i]];
    const tl_constant exact = primitive.evaluate(operands.data(), given, dtype);
    if (noise == 0 || !dtypes::inexact.contains(given)) return exact;
    if (noise % 2 == 1 && (number == TL_PRIMITIVE_MUL_ADD || number == TL_PRIMITIVE_COPYSIGN))
      return other_choice(number, operands.data(), dtype, exact);
    const bool may_differ =
        primitive.result == Primitive::Result::approximate || dtype == DType::complex128;
    return may_differ ? disturbed(exact, dtype, random) : exact;
  };
  for (const tl_instruction& instruction : instructions) values.push_back(evaluate(instruction));
  std::vector<tl_constant> outputs(results.size());
  std::ranges::transform(results, outputs.begin(), [&](auto value) { return values[value]; });
  return outputs;
}

}  // namespace tl::core
