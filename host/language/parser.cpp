// program    = statement {";" statement}
// statement  = [name "="] sum
// sum        = product {("+" | "-") product}
// product    = signed {("*" | "/" | "%" | "@") signed}
// signed     = ("-" | "+") signed | atom ["**" signed]
// atom       = number | name | name "(" arguments ")" | "(" sum ")"
// argument   = [name "="] (sum | string | list)

#include <algorithm>

#include "lexer.hpp"
#include "literal.hpp"
#include "program.hpp"

namespace tl::host {
namespace {

constexpr int max_nesting = 200;

class Parser {
 public:
  explicit Parser(Program& program) : program_(program), tokens_(program.source) {}

  void parse() {
    skip_separators();
    while (at_assignment()) {
      const Token& name = tokens_.next();
      tokens_.next();
      sum();
      define(name);
      if (!at_end()) tokens_.expect(";");
      skip_separators();
      if (at_end()) return load(name);
    }
    sum();
    const bool ended = tokens_.at(";");
    skip_separators();
    if (at_end()) return;
    if (ended) tokens_.fail_here("only the last step may have no name");
    tokens_.fail_expecting("an operator");
  }

 private:
  using Kind = Step::Kind;

  bool at_end() const { return tokens_.peek().kind == Token::Kind::end; }
  bool at_assignment() const {
    return tokens_.peek().kind == Token::Kind::name && tokens_.at("=", 1) && !tokens_.at("=", 2);
  }
  void skip_separators() {
    while (tokens_.accept(";")) {
    }
  }

  Step& emit(Kind kind, const Token& token) {
    return program_.steps.emplace_back(
        Step{kind, token.offset, std::string(token.text), token.value});
  }

  void load(const Token& token) {
    const std::string& name = emit(Kind::load, token).name;
    if (!program_.defined.contains(name)) program_.inputs.insert(name);
  }

  void define(const Token& token) {
    const std::string& name = emit(Kind::store, token).name;
    if (program_.inputs.contains(name) || !program_.defined.insert(name).second) {
      fail_at(program_.source, token.offset,
              "'" + name + "' is already in use; choose another name");
    }
  }

  void chain(std::initializer_list<std::string_view> symbols, void (Parser::*operand)()) {
    (this->*operand)();
    while (std::any_of(symbols.begin(), symbols.end(),
                       [&](auto symbol) { return tokens_.at(symbol); })) {
      const Token& symbol = tokens_.next();
      (this->*operand)();
      emit(Kind::binary, symbol);
    }
  }

  void sum() { chain({"+", "-"}, &Parser::product); }
  void product() { chain({"*", "/", "%", "@"}, &Parser::signed_power); }

  void signed_power() {
    if (++nesting_ > max_nesting) tokens_.fail_here("the expression is nested more than 200 deep");
    if (tokens_.at("-") || tokens_.at("+")) {
      const Token& sign = tokens_.next();
      signed_power();
      if (sign.text == "-") emit(Kind::negate, sign);
    } else {
      atom();
      if (tokens_.at("**")) {
        const Token& symbol = tokens_.next();
        signed_power();
        emit(Kind::binary, symbol);
      }
    }
    --nesting_;
  }

  void atom() {
    const Token::Kind kind = tokens_.peek().kind;
    if (kind == Token::Kind::number) {
      emit(Kind::constant, tokens_.next());
    } else if (kind == Token::Kind::name && tokens_.at("(", 1)) {
      call();
    } else if (kind == Token::Kind::name) {
      load(tokens_.next());
    } else if (tokens_.accept("(")) {
      sum();
      tokens_.expect(")");
    } else {
      tokens_.fail_expecting("a name, a number or '('");
    }
  }

  void call() {
    const Token& op = tokens_.next();
    tokens_.next();
    std::size_t positional = 0;
    std::vector<std::string> keywords;
    while (!tokens_.accept(")")) {
      if (at_assignment()) {
        keywords.emplace_back(tokens_.next().text);
        tokens_.next();
      } else if (keywords.empty()) {
        ++positional;
      } else {
        tokens_.fail_here("an argument with no name cannot follow a named one");
      }
      argument();
      if (!tokens_.accept(",") && !tokens_.at(")")) tokens_.fail_expecting("',' or ')'");
    }
    Step& step = emit(Kind::call, op);
    step.positional = positional;
    step.keywords = std::move(keywords);
  }

  void argument() {
    const Token& first = tokens_.peek();
    const bool is_none = (first.text == "none" || first.text == "None") &&
                         (tokens_.at(",", 1) || tokens_.at(")", 1));
    if (first.kind == Token::Kind::string || is_none) {
      emit(Kind::constant, tokens_.next());
    } else if (tokens_.at("[")) {
      Value items = list(first);
      emit(Kind::constant, first).value = std::move(items);
    } else {
      sum();
    }
  }

  Value list(const Token& bracket) {
    const Literal literal = parse_literal(tokens_);
    Shape integers;
    std::vector<double> reals;
    for (const Value& number : literal.numbers) {
      if (number.type() == ValueType::boolean || number.type() == ValueType::complex) break;
      if (number.type() == ValueType::integer) integers.push_back(number.as<std::int64_t>());
      reals.push_back(number.as<double>());
    }
    if (literal.shape.size() != 1 || reals.size() != literal.numbers.size()) {
      fail_at(program_.source, bracket.offset,
              "a list in a program is flat, and of real numbers; give an array as NAME=VALUE");
    }
    return integers.size() == reals.size() ? Value(integers) : Value(reals);
  }

  Program& program_;
  Tokens tokens_;
  int nesting_ = 0;
};

}  // namespace

Program parse_program(std::string source) {
  Program program{.source = std::move(source)};
  Parser(program).parse();
  return program;
}

}  // namespace tl::host
