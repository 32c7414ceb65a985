#pragma once

// What people give in place of a file of arrays or a model. The ONNX reader includes this too.

#include <filesystem>
#include <fstream>
#include <string>

namespace tl::files {

/// It may be shorter than `count`.
inline std::string first_bytes(const std::filesystem::path& path, std::size_t count) {
  std::string start(count, '\0');
  start.resize(
      std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
  return start;
}

/// Why this cannot be the file itself, or empty if it may be.
inline std::string why_not_the_file(const std::filesystem::path& path) {
  std::error_code reported_later;
  const std::filesystem::file_status status = std::filesystem::status(path, reported_later);
  if (is_fifo(status) || is_socket(status) || is_character_file(status))
    return "it is a pipe or a device, which cannot be read out of order; save it to a file first";
  constexpr std::string_view pointer = "version https://git-lfs";
  if (first_bytes(path, pointer.size()) == pointer)
    return "it is a Git LFS pointer; fetch the file itself with `git lfs pull`";
  return "";
}

}  // namespace tl::files
