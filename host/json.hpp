#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace tl::host {

using Json = nlohmann::ordered_json;

/// A path, or a plugin's message, need not be UTF-8.
inline std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

inline void print_json(const Json& json) { fmt::print("{}\n", json_text(json, 2)); }

}  // namespace tl::host
