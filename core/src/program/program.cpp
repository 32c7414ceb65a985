#include "program/program.hpp"

#include <bit>
#include <cstring>

#include "program/primitives.hpp"
#include "tensor/conversion.hpp"
#include "tensor/storage.hpp"

namespace tl::core {
namespace {

constexpr std::size_t longest_program = 16384;

template <class Add>
tl_status serve(tl_trace* trace, std::int32_t* result, const Add& add) {
  return detail::guard(trace->host, [&] { *result = add(*static_cast<ProgramBuilder*>(trace)); });
}

}  // namespace

std::int32_t Program::add(const tl_instruction& instruction) {
  instructions.push_back(instruction);
  return static_cast<std::int32_t>(instructions.size() - 1);
}

std::int32_t Program::add_input(DType dtype, std::int32_t input) {
  return add({TL_PRIMITIVE_INPUT, static_cast<tl_dtype>(dtype), {input, -1, -1}});
}

std::int32_t Program::add_constant(DType dtype, const tl_constant& bits) {
  constants.push_back(bits);
  const auto index = static_cast<std::int32_t>(constants.size() - 1);
  return add({TL_PRIMITIVE_CONSTANT, static_cast<tl_dtype>(dtype), {index, -1, -1}});
}

Program::Values Program::inline_program(const Program& source, std::span<const std::int32_t> wanted,
                                        const InputMap& input) {
  constexpr std::int32_t unused = -1;
  Values moved_to(source.instructions.size(), unused);
  for (const std::int32_t value : wanted) moved_to[value] = 0;
  for (std::size_t i = moved_to.size(); i-- > 0;) {
    const auto& [primitive, dtype, operands] = source.instructions[i];
    if (moved_to[i] == unused || primitive == TL_PRIMITIVE_INPUT ||
        primitive == TL_PRIMITIVE_CONSTANT)
      continue;
    for (const std::int32_t value : operands) {
      if (value >= 0) moved_to[value] = 0;
    }
  }
  for (std::size_t i = 0; i < moved_to.size(); ++i) {
    if (moved_to[i] == unused) continue;
    tl_instruction instruction = source.instructions[i];
    const auto dtype = static_cast<DType>(instruction.dtype);
    if (instruction.primitive == TL_PRIMITIVE_INPUT) {
      moved_to[i] = input(dtype, instruction.operands[0]);
    } else if (instruction.primitive == TL_PRIMITIVE_CONSTANT) {
      moved_to[i] = add_constant(dtype, source.constants[instruction.operands[0]]);
    } else {
      for (std::int32_t& value : instruction.operands) value = value < 0 ? -1 : moved_to[value];
      moved_to[i] = add(instruction);
    }
  }
  Values moved;
  for (const std::int32_t value : wanted) moved.push_back(moved_to[value]);
  return moved;
}

DType Program::dtype_at(std::int32_t value) const {
  if (value < 0 || value >= std::ssize(instructions)) {
    fail(ErrorKind::plugin, "its trace uses ", value, ", which is not one of its values");
  }
  return static_cast<DType>(instructions[value].dtype);
}

ProgramBuilder::ProgramBuilder(const tl_host* registry) : tl_trace{} {
  size = sizeof(tl_trace);
  host = registry;
  constant = [](tl_trace* trace, tl_dtype of, const tl_value* number, std::int32_t* result) {
    return serve(trace, result,
                 [&](auto& to) { return to.add_constant(checked_dtype(of), *number); });
  };
  cast = [](tl_trace* trace, tl_dtype of, std::int32_t value, std::int32_t* result) {
    return serve(trace, result, [&](auto& to) { return to.add_cast(checked_dtype(of), value); });
  };
  apply = [](tl_trace* trace, std::int32_t primitive, const std::int32_t* values,
             std::int32_t* result) {
    return serve(trace, result, [&](auto& to) { return to.add_primitive(primitive, values); });
  };
}

std::int32_t ProgramBuilder::add_once(const tl_instruction& instruction) {
  if (program.instructions.size() >= longest_program) {
    fail(ErrorKind::plugin, "its formula takes more than ", longest_program, " steps");
  }
  const auto [known, is_new] =
      known_instructions_.try_emplace(std::bit_cast<std::array<std::int32_t, 5>>(instruction));
  return is_new ? known->second = program.add(instruction) : known->second;
}

std::int32_t ProgramBuilder::add_constant(DType of, const tl_value& number) {
  tl_constant bits{};
  visit(of, [&]<class T> {
    T element{};
    store_number(number, of, Fit::as_cast, &element);
    std::memcpy(static_cast<void*>(&bits), &element, sizeof(T));
  });
  // Equal constants are one value, or nothing computed from them could be shared.
  const auto [known, is_new] =
      known_constants_.try_emplace({static_cast<std::uint64_t>(of), bits.words[0], bits.words[1]});
  return is_new ? known->second = program.add_constant(of, bits) : known->second;
}

std::int32_t ProgramBuilder::add_cast(DType to, std::int32_t value) {
  if (program.dtype_at(value) == to) return value;
  return add_once({TL_PRIMITIVE_CAST, static_cast<tl_dtype>(to), {value, -1, -1}});
}

std::int32_t ProgramBuilder::add_primitive(std::int32_t number, const std::int32_t* values) {
  const Primitive& primitive = primitive_numbered(number);
  const DType shared = program.dtype_at(values[primitive.arity - 1]);
  tl_instruction instruction{
      number, static_cast<tl_dtype>(primitive.result_dtype(shared)), {-1, -1, -1}};
  for (int i = 0; i < primitive.arity; ++i) {
    const DType expected = number == TL_PRIMITIVE_SELECT && i == 0 ? DType::boolean : shared;
    if (program.dtype_at(values[i]) != expected || !primitive.dtypes.contains(shared)) {
      fail(ErrorKind::plugin, "its trace gives ", primitive.name, " a ",
           program.dtype_at(values[i]), " as operand ", i, ", and a ", shared, " as the last");
    }
    instruction.operands[i] = values[i];
  }
  return add_once(instruction);
}

}  // namespace tl::core
