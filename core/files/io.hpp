#pragma once

#include <bit>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "tl/files.hpp"

namespace tl::files {

static_assert(std::endian::native == std::endian::little, "the formats are read as little-endian");

/// Bytes whose number is known beforehand, so that a false size is refused before it is allocated.
class Reader {
 public:
  virtual ~Reader() = default;

  std::uint64_t remaining() const { return remaining_; }
  void require(std::uint64_t bytes, const char* what) const;
  void read(void* to, std::uint64_t bytes, const char* what);
  std::string read_text(std::uint64_t bytes, const char* what);
  void skip(std::uint64_t bytes);
  Tensor read_tensor(const Registry& registry, Dims shape, DType dtype, bool swap_bytes);

 protected:
  explicit Reader(std::uint64_t size) : remaining_(size) {}
  virtual void read_exactly(void* to, std::uint64_t bytes) = 0;
  virtual void skip_exactly(std::uint64_t bytes) {
    read_exactly(std::string(bytes, '\0').data(), bytes);
  }

 private:
  std::uint64_t remaining_;
};

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

class FileReader : public Reader {
 public:
  explicit FileReader(const std::filesystem::path& path);

 private:
  void read_exactly(void* to, std::uint64_t bytes) override;
  void skip_exactly(std::uint64_t bytes) override;
  File file_;
};

/// A file beside `target` that takes its place on `commit`, and is otherwise removed.
class Replacement : detail::Pinned {
 public:
  explicit Replacement(const std::filesystem::path& target);
  ~Replacement();

  /// For a library that writes by name.
  const std::filesystem::path& path() const { return temporary_; }
  void write(std::string_view bytes);
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  File file_;
};

/// Of a contiguous tensor.
std::string_view bytes_of(const Tensor& tensor);

}  // namespace tl::files
