#pragma once

// Arrays written inline: `2`, `[[1, 2], [3, -inf]]`, `[0, 2]:int64`.

#include <string_view>
#include <vector>

#include "lexer.hpp"
#include "tl/graph.hpp"

namespace tl::host {

struct Literal {
  Shape shape;
  std::vector<Value> numbers;
};

/// A number, or nested lists of numbers.
Literal parse_literal(Tokens& tokens);

/// Unless the text names a dtype, real numbers take `default_dtype`.
Tensor parse_inline_value(const Registry& registry, std::string_view text, DType default_dtype);

}  // namespace tl::host
