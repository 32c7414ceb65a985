#pragma once

// Reading a plugin's descriptions, which may come from an older or a newer SDK, or be wrong.

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "tl/error.hpp"

namespace tl::core {

/// The fields that both sides know. Those that the plugin lacks are zero.
template <class Def>
Def read_struct(const Def* def, const char* what) {
  if (def == nullptr) fail(ErrorKind::plugin, what, " is null");
  if (def->size == 0) fail(ErrorKind::plugin, what, " does not set its size");
  Def known{};
  std::memcpy(&known, def, std::min<std::size_t>(def->size, sizeof(Def)));
  return known;
}

template <class Item, class Read>
auto read_list(const Item* list, std::int32_t count, const char* what, Read read) {
  if (count < 0 || (count > 0 && list == nullptr)) {
    fail(ErrorKind::plugin, "the list that should hold ", what, " is null, or its count is wrong");
  }
  std::vector<decltype(read(*list, what))> items;
  items.reserve(static_cast<std::size_t>(count));
  for (std::int32_t i = 0; i < count; ++i) items.push_back(read(list[i], what));
  return items;
}

inline std::string read_text(const char* text, const char* what) {
  if (text == nullptr) fail(ErrorKind::plugin, what, " is null");
  return text;
}

/// Names must be ones that an expression can spell.
inline std::string checked_name(std::string name, const char* what) {
  const auto allowed = [](unsigned char c) {
    return c < 0x80 && (std::isalnum(c) != 0 || c == '_');
  };
  if (name.empty() || (name[0] >= '0' && name[0] <= '9') ||
      !std::all_of(name.begin(), name.end(), allowed)) {
    fail(ErrorKind::plugin, what, " '", name,
         "' must be letters, digits and underscores, and not start with a digit");
  }
  return name;
}

inline std::string read_name(const char* name, const char* what) {
  return checked_name(read_text(name, what), what);
}

}  // namespace tl::core
