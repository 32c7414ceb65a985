#pragma once

#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <optional>
#include <vector>

#include "../elementwise.hpp"
#include "tl/value.hpp"

namespace tl::core {

struct Step;

/// How a value is computed. A tape keeps this in place of the value's elements.
struct Recipe {
  const Step* step;
  DType stored;    ///< of the value
  DType computed;  ///< as the loop writes it
};

/// A call of a loop, which can be made later and any number of times.
struct Step {  // NOLINT(bugprone-exception-escape): moving a small_vector never allocates
  struct Input {
    Tensor tensor;  ///< has elements, or will have, or has a recipe; undefined for a null pointer
    DType dtype;    ///< as the loop reads it
  };

  LoopOperands operands() const {
    LoopOperands list;
    for (const auto& [tensor, dtype] : inputs)
      list.push_back({tensor.defined() ? &tensor : nullptr, dtype});
    return list;
  }

  Loop loop;
  std::vector<Value> attributes;
  std::vector<tl_value> raw_attributes;
  boost::container::small_vector<Input, 3> inputs;
  boost::container::small_vector<std::optional<Recipe>, 3> outputs;
  std::uint64_t group = 0;  ///< the one that it was added to
  std::size_t label = 0;
  bool reads_callers_memory = false;  ///< itself, or through a recipe
};

/// Each after the steps whose values it reads.
using Steps = std::vector<const Step*>;

/// A value to write out.
struct Store {
  const Recipe* value;
  Tensor target;
};

/// The failure of a step, which comes to light during some later op.
class StepError : public Error {
 public:
  StepError(const std::string& op, std::size_t step_label, const Error& error)
      : Error(error.kind(), "[" + op + "] " + error.what()), label(step_label) {}
  StepError(const Step& step, const Error& error) : StepError(step.loop.name, step.label, error) {}

  std::size_t label;
};

}  // namespace tl::core
