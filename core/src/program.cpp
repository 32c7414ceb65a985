#include "program.hpp"

#include <cstring>
#include <utility>

#include "conversion.hpp"

namespace tl::core {
namespace {

constexpr std::size_t longest_program = 16384;

struct Signature {
  int arity;
  DTypes takes;
};

Signature signature_of(std::int32_t primitive) {
  constexpr DTypes real = DType::float32 | DType::float64;
  constexpr DTypes ordered = dtypes::integers | real;
  constexpr DTypes number = ordered | DType::complex128;
  struct Group {
    std::int32_t last;
    Signature signature;
  };
  static constexpr std::array<Group, 15> groups{{
      {TL_PRIMITIVE_SELECT, {3, number | DType::boolean}},
      {TL_PRIMITIVE_NOT, {1, DType::boolean}},
      {TL_PRIMITIVE_OR, {2, DType::boolean}},
      {TL_PRIMITIVE_EQUAL, {2, number}},
      {TL_PRIMITIVE_MINIMUM, {2, ordered}},
      {TL_PRIMITIVE_ROUND, {1, ordered}},
      {TL_PRIMITIVE_POW, {2, number}},
      {TL_PRIMITIVE_FMA, {3, number}},
      {TL_PRIMITIVE_ABS, {1, number}},
      {TL_PRIMITIVE_TANH, {1, real | DType::complex128}},
      {TL_PRIMITIVE_ERF, {1, real}},
      {TL_PRIMITIVE_COPYSIGN, {2, real}},
      {TL_PRIMITIVE_MUL_ADD, {3, real}},
      {TL_PRIMITIVE_IMAG, {1, DType::complex128}},
      {TL_PRIMITIVE_COMPLEX, {2, DType::float64}},
  }};
  for (const auto& [last, signature] : groups) {
    if (primitive >= TL_PRIMITIVE_SELECT && primitive <= last) return signature;
  }
  fail(ErrorKind::plugin, "its trace applies primitive ", primitive, ", which this host lacks");
}

DType result_of(std::int32_t primitive, DType operands) {
  switch (primitive) {
    case TL_PRIMITIVE_EQUAL:
    case TL_PRIMITIVE_LESS:
    case TL_PRIMITIVE_LESS_EQUAL:
      return DType::boolean;
    case TL_PRIMITIVE_ABS:
    case TL_PRIMITIVE_IMAG:
      return operands == DType::complex128 ? DType::float64 : operands;
    case TL_PRIMITIVE_COMPLEX:
      return DType::complex128;
    default:
      return operands;
  }
}

DType checked_dtype(tl_dtype dtype) {
  if (static_cast<std::size_t>(dtype) >= dtype_count)
    fail(ErrorKind::dtype, dtype, " is not a dtype");
  return static_cast<DType>(dtype);
}

template <class Step>
tl_status serve(tl_trace* trace, std::int32_t* result, const Step& step) {
  return detail::guard(trace->host, [&] { *result = step(*static_cast<ProgramBuilder*>(trace)); });
}

bool is_leaf(const tl_instruction& instruction) {
  return instruction.primitive == TL_PRIMITIVE_INPUT ||
         instruction.primitive == TL_PRIMITIVE_CONSTANT;
}

}  // namespace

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

std::int32_t ProgramBuilder::add(std::int32_t primitive, DType of, Operands operands) {
  const auto [a, b, c] = operands;
  const auto [known, is_new] = known_instructions_.try_emplace(
      {primitive, static_cast<tl_dtype>(of), a, b, c}, instructions_.size());
  if (!is_new) return known->second;
  if (instructions_.size() == longest_program) {
    fail(ErrorKind::plugin, "its formula takes more than ", longest_program, " steps");
  }
  instructions_.push_back({primitive, static_cast<tl_dtype>(of), {a, b, c}});
  return known->second;
}

std::int32_t ProgramBuilder::read_input(DType stored, std::int32_t operand) {
  return add(TL_PRIMITIVE_INPUT, stored, {operand, -1, -1});
}

std::int32_t ProgramBuilder::read_parameter(DType stored, std::int32_t operand) {
  constants_.push_back({.operand = operand});
  return add(TL_PRIMITIVE_CONSTANT, stored, {std::int32_t(constants_.size() - 1), -1, -1});
}

std::int32_t ProgramBuilder::add_constant(DType of, const tl_value& number) {
  visit(of, [&]<class T> {
    T element{};
    store_number(number, of, Fit::as_cast, &element);
    std::memcpy(static_cast<void*>(&constants_.emplace_back().bits), &element, sizeof(T));
  });
  // Equal constants are one value, or nothing computed from them could be shared.
  const auto& words = constants_.back().bits.words;
  const auto [known, is_new] = known_constants_.try_emplace(
      {static_cast<std::uint64_t>(of), words[0], words[1]}, constants_.size() - 1);
  if (!is_new) constants_.pop_back();
  return add(TL_PRIMITIVE_CONSTANT, of, {known->second, -1, -1});
}

std::int32_t ProgramBuilder::add_cast(DType to, std::int32_t value) {
  return dtype_at(value) == to ? value : add(TL_PRIMITIVE_CAST, to, {value, -1, -1});
}

std::int32_t ProgramBuilder::add_primitive(std::int32_t primitive, const std::int32_t* values) {
  const auto [arity, takes] = signature_of(primitive);
  const DType shared = dtype_at(values[arity - 1]);
  Operands operands{-1, -1, -1};
  for (int i = 0; i < arity; ++i) {
    const DType expected = primitive == TL_PRIMITIVE_SELECT && i == 0 ? DType::boolean : shared;
    if (dtype_at(values[i]) != expected || !takes.contains(shared)) {
      fail(ErrorKind::plugin, "its trace gives primitive ", primitive, " a ", dtype_at(values[i]),
           " as operand ", i, ", and a ", shared, " as the last");
    }
    operands[i] = values[i];
  }
  return add(primitive, result_of(primitive, shared), operands);
}

DType ProgramBuilder::dtype_at(std::int32_t value) const {
  if (value < 0 || value >= std::ssize(instructions_)) {
    fail(ErrorKind::plugin, "its trace uses ", value, ", which is not one of its values");
  }
  return static_cast<DType>(instructions_[value].dtype);
}

Program ProgramBuilder::finish(std::span<const std::int32_t> results) const {
  std::vector<bool> is_used(instructions_.size());
  for (const std::int32_t value : results) is_used[value] = true;
  for (std::size_t i = instructions_.size(); i-- > 0;) {
    if (!is_used[i] || is_leaf(instructions_[i])) continue;
    for (const std::int32_t value : instructions_[i].operands) {
      if (value >= 0) is_used[value] = true;
    }
  }

  Program program;
  std::vector<std::int32_t> moved_to(instructions_.size());
  for (std::size_t i = 0; i < instructions_.size(); ++i) {
    if (!is_used[i]) continue;
    moved_to[i] = std::ssize(program.instructions);
    tl_instruction& instruction = program.instructions.emplace_back(instructions_[i]);
    std::int32_t& first = instruction.operands[0];
    if (instruction.primitive == TL_PRIMITIVE_INPUT) {
      program.input_operands.push_back(std::exchange(first, std::ssize(program.input_operands)));
    } else if (instruction.primitive == TL_PRIMITIVE_CONSTANT) {
      const auto [bits, operand] = constants_[std::exchange(first, std::ssize(program.constants))];
      program.constants.push_back(bits);
      if (operand >= 0) program.parameters.push_back({first, operand});
    } else {
      for (std::int32_t& value : instruction.operands) value = value < 0 ? -1 : moved_to[value];
    }
  }
  for (const std::int32_t value : results) program.results.push_back(moved_to[value]);
  return program;
}

}  // namespace tl::core
