#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tl/value.hpp"

namespace tl::host {

struct Token {
  enum class Kind : std::uint8_t { name, number, string, symbol, end };

  Kind kind;
  std::string_view text;
  std::size_t offset;
  Value value = std::nullopt;  ///< of a number or a string
};

bool is_name(std::string_view text);

/// Throws an error that gives the column, and shows the line with a caret under it.
std::string point_at(std::string_view source, std::size_t offset, const std::string& message);
[[noreturn]] void fail_at(std::string_view source, std::size_t offset, const std::string& message);

/// A text as tokens, with a cursor. Outside brackets a new line reads as `;`.
class Tokens {
 public:
  explicit Tokens(std::string_view source);

  const Token& peek(std::size_t ahead = 0) const;
  const Token& next();
  bool at(std::string_view symbol, std::size_t ahead = 0) const;
  bool accept(std::string_view symbol);
  void expect(std::string_view symbol);
  [[noreturn]] void fail_expecting(std::string_view what) const;
  [[noreturn]] void fail_here(const std::string& message) const;

 private:
  std::string_view source_;
  std::vector<Token> tokens_;
  std::size_t cursor_ = 0;
};

}  // namespace tl::host
