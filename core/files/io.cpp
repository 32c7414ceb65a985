#include "io.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <system_error>

namespace tl::files {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with_errno() {
  fail(ErrorKind::file, std::generic_category().message(errno));
}

File open_file(const fs::path& path, const char* mode) {
#ifdef _WIN32
  // The C runtime that MinGW uses has no "x".
  File file(_wfopen(path.c_str(), std::wstring(mode, mode + std::strcspn(mode, "x")).c_str()));
#else
  File file(std::fopen(path.c_str(), mode));
#endif
  if (!file) fail_with_errno();
  return file;
}

void write_to_disk(const File& file) {
#ifdef _WIN32
  if (_commit(fileno(file.get())) != 0) fail_with_errno();
#else
  if (fsync(fileno(file.get())) != 0) fail_with_errno();
#endif
}

/// A link is written through, even to a file that is not there yet.
fs::path follow_links(fs::path path) {
  path = fs::weakly_canonical(fs::absolute(path));
  return fs::is_symlink(path) ? follow_links(path.parent_path() / fs::read_symlink(path)) : path;
}

}  // namespace

void Reader::require(std::uint64_t bytes, const char* what) const {
  if (bytes <= remaining_) return;
  fail(ErrorKind::file, "it is truncated: ", what, " needs ", bytes, " bytes, and ", remaining_,
       " remain");
}

void Reader::read(void* to, std::uint64_t bytes, const char* what) {
  require(bytes, what);
  read_exactly(to, bytes);
  remaining_ -= bytes;
}

std::string Reader::read_text(std::uint64_t bytes, const char* what) {
  require(bytes, what);
  std::string text(bytes, '\0');
  read(text.data(), bytes, what);
  return text;
}

void Reader::skip(std::uint64_t bytes) {
  require(bytes, "the data");
  skip_exactly(bytes);
  remaining_ -= bytes;
}

Tensor Reader::read_tensor(const Registry& registry, Dims shape, DType dtype, bool swap_bytes) {
  const std::int64_t size = checked_bytes(shape, dtype);
  require(size, "the data");
  MutableTensor tensor = registry.uninitialized(shape, dtype);
  auto* bytes = static_cast<std::uint8_t*>(tensor.mutable_bytes());
  read(bytes, size, "the data");
  if (dtype == DType::boolean) {
    std::transform(bytes, bytes + size, bytes, [](std::uint8_t byte) { return byte != 0; });
  }
  if (swap_bytes) {
    const std::int64_t part = size_of(dtype) / (dtypes::complexes.contains(dtype) ? 2 : 1);
    for (std::int64_t at = 0; at < size; at += part) std::reverse(bytes + at, bytes + at + part);
  }
  return tensor;
}

FileReader::FileReader(const fs::path& path)
    : Reader(fs::file_size(path)), file_(open_file(path, "rb")) {}

void FileReader::read_exactly(void* to, std::uint64_t bytes) {
  if (std::fread(to, 1, bytes, file_.get()) == bytes) return;
  if (std::ferror(file_.get()) != 0) fail_with_errno();
  fail(ErrorKind::file, "it shrank while it was being read");
}

void FileReader::skip_exactly(std::uint64_t bytes) {
  if (fseeko64(file_.get(), static_cast<off64_t>(bytes), SEEK_CUR) != 0) fail_with_errno();
}

Replacement::Replacement(const fs::path& target)
    : target_(follow_links(target)),
      temporary_(target_.parent_path() / fmt::format(".tl-{:08x}.tmp", std::random_device()())) {
  const fs::file_status old = fs::status(target_);
  if (fs::exists(old)) {
    if (!fs::is_regular_file(old)) fail(ErrorKind::file, "it is not a regular file");
    open_file(target_, "r+b");  // a rename would replace even a file that is protected
  }
  file_ = open_file(temporary_, "wbx");
  // Not every filesystem has permissions.
  std::error_code ignored;
  if (fs::exists(old)) fs::permissions(temporary_, old.permissions(), ignored);
}

Replacement::~Replacement() {
  file_.reset();
  std::error_code ignored;
  fs::remove(temporary_, ignored);
}

void Replacement::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) fail_with_errno();
}

void Replacement::commit() {
  if (std::fclose(file_.release()) != 0) fail_with_errno();
  // By name, since a library may have put another file there.
  write_to_disk(open_file(temporary_, "r+b"));
  fs::rename(temporary_, target_);
}

std::string_view bytes_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.bytes()),
          static_cast<std::size_t>(tensor.numel() * size_of(tensor.dtype()))};
}

}  // namespace tl::files
