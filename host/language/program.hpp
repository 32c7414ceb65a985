#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "tl/value.hpp"

namespace tl::host {

/// One instruction for a stack of values. A flat list is compiled, and freed, with no recursion.
struct Step {
  enum class Kind : std::uint8_t {
    constant,
    load,   ///< pushes the value called `name`
    store,  ///< pops a value, and calls it `name`
    negate,
    binary,  ///< `name` is the operator
    call,
  };

  Kind kind;
  std::size_t offset;  ///< in the source
  std::string name;
  Value value = std::nullopt;
  std::size_t positional = 0;         ///< a call's arguments are these, and then
  std::vector<std::string> keywords;  ///< one for each of these
};

struct Program {
  std::string source;
  std::vector<Step> steps;
  std::set<std::string> inputs;  ///< the names that it uses and does not define
  std::set<std::string> defined;
};

Program parse_program(std::string source);

}  // namespace tl::host
