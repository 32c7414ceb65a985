#pragma once

// The values on a command line.

#include <set>
#include <string>
#include <vector>

#include "tl/graph.hpp"

namespace tl::host {

/// The names that a program can use, each with the dtype that it is declared to have, if any.
using Parameters = std::map<std::string, std::optional<DType>>;

struct GivenValues {
  Bindings tensors;
  std::set<std::string> named;  ///< those given as NAME=VALUE, and not found in a file
  DType float_dtype;            ///< for numbers that meet no tensor
};

GivenValues read_values(const Registry& registry, const std::vector<std::string>& arguments,
                        const Parameters& parameters);

/// `what` goes in front of an error.
Tensor inline_value(const Registry& registry, const std::string& what, const std::string& text,
                    DType dtype);

}  // namespace tl::host
