#pragma once

#include <set>
#include <string>

#include "program.hpp"
#include "tl/graph.hpp"

namespace tl::host {

/// What a plain number becomes where no tensor decides.
struct NumberDefaults {
  DType dtype;
  Device device;
};

/// Refuses an unknown name or op. `given` are the names that have values; those that the program
/// uses become inputs. The one output is "out".
Graph compile(const Program& program, const Registry& registry, const std::set<std::string>& given,
              NumberDefaults defaults);

}  // namespace tl::host
