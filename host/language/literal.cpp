#include "literal.hpp"

#include <algorithm>

#include "numbers.hpp"

namespace tl::host {
namespace {

Value parse_signed(Tokens& tokens) {
  const bool negative = tokens.accept("-");
  if (!negative) tokens.accept("+");
  const Token& token = tokens.peek();
  const auto number =
      token.kind == Token::Kind::number ? std::optional(token.value) : named_number(token.text);
  if (!number) tokens.fail_expecting("a number");
  tokens.next();
  return negative ? negate(*number) : *number;
}

Value parse_number(Tokens& tokens) {
  Value number = parse_signed(tokens);
  const bool has_imaginary_part =
      (tokens.at("+") || tokens.at("-")) && tokens.peek(1).value.type() == ValueType::complex;
  return has_imaginary_part ? fold("+", number, parse_signed(tokens)) : number;
}

/// The first item at each depth fixes the shape, and the rest must agree.
void parse_item(Tokens& tokens, Literal& literal, std::size_t depth, bool is_first) {
  const bool is_list = tokens.at("[");
  if (!is_first && is_list != (depth < literal.shape.size())) {
    tokens.fail_here("the lists are not all nested to the same depth");
  }
  if (!is_list) return literal.numbers.push_back(parse_number(tokens));
  if (depth == TL_MAX_RANK) tokens.fail_here("the rank is above the limit of 64");

  tokens.next();
  if (is_first) literal.shape.push_back(0);
  std::int64_t count = 0;
  for (; !tokens.at("]"); ++count) {
    parse_item(tokens, literal, depth + 1, is_first && count == 0);
    if (!tokens.accept(",") && !tokens.at("]")) tokens.fail_expecting("',' or ']'");
  }
  if (is_first) literal.shape[depth] = count;
  if (count != literal.shape[depth]) tokens.fail_here("the lists are not all of the same length");
  tokens.next();
}

}  // namespace

Literal parse_literal(Tokens& tokens) {
  Literal literal;
  parse_item(tokens, literal, 0, true);
  return literal;
}

Tensor parse_inline_value(const Registry& registry, std::string_view text, DType default_dtype) {
  Tokens tokens(text);
  const Literal literal = parse_literal(tokens);
  ValueType widest = ValueType::none;
  for (const Value& number : literal.numbers) widest = std::max(widest, number.type());
  const DType dtype =
      tokens.accept(":") ? parse_dtype(tokens.next().text) : dtype_for(widest, default_dtype);
  while (tokens.accept(";")) {
  }
  if (tokens.peek().kind != Token::Kind::end) tokens.fail_expecting("the end");

  MutableTensor tensor = registry.uninitialized(literal.shape, dtype);
  for (std::int64_t i = 0; const Value& number : literal.numbers) {
    MutableTensor(tensor.view({}, {}, i++)).fill(number.as<Scalar>());
  }
  return tensor;
}

}  // namespace tl::host
