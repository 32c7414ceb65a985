#pragma once

#include <tl/abi.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tl_cuda {

/// Sixteen hexadecimal digits that tell texts apart, but for an attacker's.
std::string fingerprint(std::string_view text);

/// Compiled kernels, in the user's cache folder. Whatever goes wrong with it costs only a compile.
class DiskCache {
 public:
  explicit DiskCache(const tl_host* host);

  /// None if the entry is missing or damaged.
  std::optional<std::string> read(const std::string& key) const;
  void write(const std::string& key, const std::string& image) const;

 private:
  void note(const std::string& message) const;

  const tl_host* host_;
  std::filesystem::path folder_;  // empty if there is none to trust
};

}  // namespace tl_cuda
