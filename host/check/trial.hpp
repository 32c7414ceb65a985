#pragma once

#include <functional>

#include "array.hpp"

namespace tl::host::checks {

/// An Error from an op's backward pass, which is never a mere refusal of its inputs.
struct BackwardError : Error {
  explicit BackwardError(const Error& error) : Error(error) {}
};

/// One input's gradient, through one output.
struct GradientOf {
  std::size_t output;
  std::size_t input;
};

struct Results {
  Arrays arrays;  ///< the outputs, and then a gradient for each of `gradients`
  std::vector<GradientOf> gradients;
  std::string change;  ///< what the op did to an input, in words
};

/// An op with its attributes, to run on any registry.
struct Trial {
  std::string op;
  const OpSchema& schema;
  bool has_derivative;
  const Attributes& attributes;

  Arrays forward(const Registry& registry, const Arrays& inputs) const;

  struct Layout {
    Device device = cpu;
    bool is_scattered = false;
    std::function<void()> between_passes{};
  };
  /// Backward too, from `draw_upstream`.
  Results run(const Registry& registry, const Arrays& inputs, const Layout& layout) const;
  Results run(const Registry& registry, const Arrays& inputs) const {
    return run(registry, inputs, Layout());
  }
};

}  // namespace tl::host::checks
