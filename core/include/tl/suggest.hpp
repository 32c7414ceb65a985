#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tl/embedding_only.hpp"

namespace tl {

/// "; did you mean 'x'?" if a candidate is a few keystrokes from `typed`, and otherwise "".
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& candidates);

/// The same among a map's keys.
template <class Map, class = typename Map::mapped_type>
std::string did_you_mean(std::string_view typed, const Map& map) {
  std::set<std::string> sorted;
  for (const auto& [name, value] : map) sorted.insert(name);
  return did_you_mean(typed, std::vector(sorted.begin(), sorted.end()));
}

}  // namespace tl
