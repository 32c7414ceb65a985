#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tl {

/// On Windows, a path made from a plain string may take it for another encoding.
inline std::filesystem::path path_from_utf8(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}

}  // namespace tl
