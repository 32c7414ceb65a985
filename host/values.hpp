#pragma once

// The values on a command line.

#include <map>
#include <string>
#include <vector>

#include "tl/graph.hpp"

namespace tl::host {

/// The names that a program can use, each with the dtype that it is declared to have, if any.
using Parameters = std::map<std::string, std::optional<DType>>;

struct GivenValues {
  Bindings tensors;                     ///< of the files' arrays, only those that are parameters
  std::map<std::string, DType> dtypes;  ///< of those, and of the arrays that were not read
  DType float_dtype;                    ///< for numbers that meet no tensor
};

/// By its suffix. A pipe counts too, so that reading it can say why that fails.
bool names_arrays(const std::string& argument);

GivenValues read_values(const Registry& registry, const std::vector<std::string>& arguments,
                        const Parameters& parameters);

/// `what` goes in front of an error.
Tensor inline_value(const Registry& registry, const std::string& what, const std::string& text,
                    DType dtype);

}  // namespace tl::host
