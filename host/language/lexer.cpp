#include "lexer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

namespace tl::host {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80) != 0;
}
/// Dots are for `plugin.op`, and for arrays named like `layer.0.weight`.
bool continues_name(char c) { return starts_name(c) || is_digit(c) || c == '.'; }
bool starts_character(char c) { return (c & 0xc0) != 0x80; }

std::size_t characters(std::string_view text) {
  return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), starts_character));
}

Token scan_number(std::string_view source, std::size_t offset) {
  const char* first = source.data() + offset;
  const char* last = source.data() + source.size();
  double real = 0;
  auto [end, error] = std::from_chars(first, last, real);
  // As in Python, 1e999 is inf and 1e-999 is 0.
  if (error == std::errc::result_out_of_range)
    real = std::strtod(std::string(first, end).c_str(), nullptr);

  Value value = real;
  std::uint64_t whole = 0;
  if (end != last && *end == 'j') {
    value = std::complex<double>(0, real);
    ++end;
  } else if (const auto read = std::from_chars(first, end, whole);
             read.ptr == end && read.ec == std::errc{}) {
    value = whole;
  }
  if (end != last && continues_name(*end)) fail_at(source, offset, "this is not a number");
  return {Token::Kind::number, {first, end}, offset, value};
}

Token scan_string(std::string_view source, std::size_t offset) {
  std::string text;
  for (std::size_t at = offset + 1; at < source.size(); ++at) {
    if (source[at] == source[offset]) {
      return {Token::Kind::string, source.substr(offset, at + 1 - offset), offset, text};
    }
    // A backslash escapes a quote or itself. Any other stays, as in a Windows path.
    if (source[at] == '\\' && source.find_first_of("\\'\"", at + 1) == at + 1) ++at;
    text += source[at];
  }
  fail_at(source, offset, "this string has no closing quote");
}

Token scan(std::string_view source, std::size_t offset) {
  const std::string_view rest = source.substr(offset);
  const char first = rest[0];
  if (is_digit(first) || (first == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    return scan_number(source, offset);
  }
  if (first == '"' || first == '\'') return scan_string(source, offset);
  if (first == '`') {
    const std::size_t closing = rest.find('`', 1);
    if (closing == std::string_view::npos) fail_at(source, offset, "this name has no closing `");
    return {Token::Kind::name, rest.substr(1, closing - 1), offset};
  }
  if (starts_name(first)) {
    const std::string_view name(rest.begin(),
                                std::find_if_not(rest.begin(), rest.end(), continues_name));
    return {Token::Kind::name, name, offset};
  }
  if (first == '\n') return {Token::Kind::symbol, ";", offset};
  return {Token::Kind::symbol, rest.substr(0, rest.starts_with("**") ? 2 : 1), offset};
}

}  // namespace

bool is_name(std::string_view text) {
  return !text.empty() && starts_name(text[0]) &&
         std::all_of(text.begin(), text.end(), continues_name);
}

std::string point_at(std::string_view source, std::size_t offset, const std::string& message) {
  constexpr std::size_t context = 60;
  const std::string_view before = source.substr(0, offset);
  const std::size_t line_start = before.rfind('\n') + 1;
  const auto line = std::count(before.begin(), before.end(), '\n') + 1;

  std::size_t from = std::max(line_start, offset - std::min(offset, context));
  std::size_t to = std::min({source.find('\n', offset), offset + context, source.size()});
  while (from < offset && !starts_character(source[from])) ++from;
  while (to < source.size() && !starts_character(source[to])) ++to;
  std::string shown(source.substr(from, to - from));
  std::replace(shown.begin(), shown.end(), '\t', ' ');
  return fmt::format("{}column {}: {}\n  {}\n  {:>{}}",
                     line > 1 ? fmt::format("line {}, ", line) : "",
                     characters(before.substr(line_start)) + 1, message, shown, '^',
                     characters(before.substr(from)) + 1);
}

void fail_at(std::string_view source, std::size_t offset, const std::string& message) {
  throw Error(ErrorKind::argument, point_at(source, offset, message));
}

Tokens::Tokens(std::string_view source) : source_(source) {
  int open = 0;
  for (std::size_t offset = source.starts_with("\xef\xbb\xbf") ? 3 : 0;;) {
    offset = source.find_first_not_of(open > 0 ? " \t\r\n" : " \t\r", offset);
    if (offset == std::string_view::npos) break;
    const char first = source[offset];
    if (first == '(' || first == '[') ++open;
    if (first == ')' || first == ']') --open;
    offset += tokens_.emplace_back(scan(source, offset)).text.size() + (first == '`' ? 2 : 0);
  }
  tokens_.push_back({Token::Kind::end, "", source.size()});
}

const Token& Tokens::peek(std::size_t ahead) const {
  return tokens_[std::min(cursor_ + ahead, tokens_.size() - 1)];
}

const Token& Tokens::next() {
  const Token& token = peek();
  ++cursor_;
  return token;
}

bool Tokens::at(std::string_view symbol, std::size_t ahead) const {
  return peek(ahead).kind == Token::Kind::symbol && peek(ahead).text == symbol;
}

bool Tokens::accept(std::string_view symbol) {
  const bool found = at(symbol);
  if (found) ++cursor_;
  return found;
}

void Tokens::expect(std::string_view symbol) {
  if (!accept(symbol)) fail_expecting(fmt::format("'{}'", symbol));
}

void Tokens::fail_expecting(std::string_view what) const {
  if (at("<") || at(">") || at("!") || (at("=") && at("=", 1))) {
    fail_here("comparisons are calls: less(a, b), greater(a, b), equal(a, b) and so on");
  }
  const bool at_end = peek().kind == Token::Kind::end;
  fail_here(fmt::format("expected {}, but found {}", what,
                        at_end ? "the end" : fmt::format("'{}'", peek().text)));
}

void Tokens::fail_here(const std::string& message) const {
  fail_at(source_, peek().offset, message);
}

}  // namespace tl::host
