// An entry is the image's fingerprint, the whole key, and then the image.

#include "disk_cache.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <random>

namespace tl_cuda {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t fingerprint_length = 16;
constexpr std::uintmax_t largest_entry = 64 << 20;

fs::path absolute_from(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && fs::path(value).is_absolute() ? value : "";
}

fs::path users_cache() {
  if (fs::path named = absolute_from("XDG_CACHE_HOME"); !named.empty()) return named;
  const fs::path home = absolute_from("HOME");
  return home.empty() ? home : home / ".cache";
}

/// What is in it is run, so no one else may be able to write there.
bool is_private(const fs::path& folder) {
  struct stat status{};
  return stat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

}  // namespace

std::string fingerprint(std::string_view text) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(text));
}

DiskCache::DiskCache(const tl_host* host) : host_(host) {
  const fs::path root = users_cache();
  if (root.empty()) {
    note("neither XDG_CACHE_HOME nor HOME is set");
    return;
  }
  const fs::path folder = root / "tl" / "cuda";
  std::error_code shows_below;
  fs::create_directories(folder.parent_path(), shows_below);
  mkdir(folder.c_str(), S_IRWXU);
  if (is_private(folder)) {
    folder_ = folder;
  } else {
    note(folder.string() + " is not a folder that only this user can write to");
  }
}

std::optional<std::string> DiskCache::read(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path path = folder_ / fingerprint(key);
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error || size > largest_entry || size <= fingerprint_length + key.size()) return std::nullopt;
  std::string entry(size, '\0');
  std::ifstream(path, std::ios::binary).read(entry.data(), std::ssize(entry));
  std::string image = entry.substr(fingerprint_length + key.size());
  if (!entry.starts_with(fingerprint(image) + key)) return std::nullopt;
  return image;
}

void DiskCache::write(const std::string& key, const std::string& image) const {
  if (folder_.empty()) return;
  const fs::path path = folder_ / fingerprint(key);
  // Renamed into place, so that another process never reads half of it.
  const fs::path draft = fmt::format("{}.{:x}.tmp", path.string(), std::random_device()());
  std::ofstream file(draft, std::ios::binary);
  file << fingerprint(image) << key << image;
  file.close();
  std::error_code error;
  if (file) fs::rename(draft, path, error);
  if (file && !error) return;
  fs::remove(draft, error);
  note("cannot write " + path.string());
}

void DiskCache::note(const std::string& message) const {
  host_->log(host_, TL_LOG_INFO, ("kernels are not cached: " + message).c_str());
}

}  // namespace tl_cuda
