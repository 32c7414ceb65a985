// NumPy's .npz format: a ZIP archive of .npy files.

#include <zip.h>

#include <algorithm>
#include <array>
#include <deque>
#include <set>

#include "formats.hpp"
#include "lzma_entry.hpp"

namespace tl::files {
namespace {

constexpr std::string_view entry_suffix = ".npy";

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

[[noreturn]] void fail_with(zip_error_t* error) {
  fail(ErrorKind::file, zip_error_strerror(error));
}

Archive open_archive(const std::filesystem::path& path, int flags) {
  int code = 0;
  Archive archive(zip_open(path.string().c_str(), flags, &code), zip_discard);
  if (archive) return archive;
  if (code == ZIP_ER_NOZIP) fail(ErrorKind::file, "it is truncated, or is not a ZIP archive");
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string message = zip_error_strerror(&error);
  zip_error_fini(&error);
  throw Error(ErrorKind::file, message);
}

/// The most by which an entry can expand, so that a false size is refused before it is allocated.
std::uint64_t greatest_expansion(std::int32_t method) {
  switch (method) {
    case ZIP_CM_STORE:
      return 1;
    case ZIP_CM_DEFLATE:
      return 1032;
    case ZIP_CM_LZMA:
      return 8192;
    default:  // bzip2, whose blocks hold up to 46 MB
      return 1 << 23;
  }
}

class EntryReader : public Reader {
 public:
  /// Debian's libzip has no LZMA, so it hands such an entry over as it is.
  EntryReader(zip_t* archive, const zip_stat_t& entry)
      : Reader(entry.size),
        file_(zip_fopen_index(archive, entry.index,
                              entry.comp_method == ZIP_CM_LZMA ? ZIP_FL_COMPRESSED : 0),
              zip_fclose) {
    if (!file_) fail_with(zip_get_error(archive));
    if (entry.comp_method != ZIP_CM_LZMA) return;
    lzma_.emplace([this](void* to, std::uint64_t bytes) { return read_stored(to, bytes); },
                  entry.size, entry.crc);
  }

  /// The checksum is compared only on a read past the end.
  void finish() {
    if (char extra = 0; read_some(&extra, 1) > 0)
      fail(ErrorKind::file, "it is longer than its header says");
  }

 private:
  std::uint64_t read_stored(void* to, std::uint64_t bytes) {
    const zip_int64_t count = zip_fread(file_.get(), to, bytes);
    if (count < 0) fail_with(zip_file_get_error(file_.get()));
    return count;
  }

  std::uint64_t read_some(void* to, std::uint64_t bytes) {
    return lzma_ ? lzma_->read(to, bytes) : read_stored(to, bytes);
  }

  void read_exactly(void* to, std::uint64_t bytes) override {
    constexpr std::uint64_t piece = 1 << 30;  // zlib counts in 32 bits
    for (std::uint64_t done = 0, count = 0; done < bytes; done += count) {
      count = read_some(static_cast<char*>(to) + done, std::min(piece, bytes - done));
      if (count == 0) fail(ErrorKind::file, "it is truncated");
    }
  }

  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_;
  std::optional<LzmaEntry> lzma_;
};

/// Archivers add folders, notes and macOS's resource forks. NumPy needs no suffix.
bool is_array(zip_t* archive, const zip_stat_t& entry) try {
  const std::string_view name = entry.name;
  if (name.starts_with("__MACOSX/")) return false;
  return name.ends_with(entry_suffix) ||
         EntryReader(archive, entry).read_text(npy_magic.size(), "") == npy_magic;
} catch (const Error&) {
  return false;
}

}  // namespace

StoredArrays read_npz(const Registry& registry, const std::filesystem::path& path,
                      const ArrayFilter& is_wanted) {
  std::uint64_t unclaimed = std::filesystem::file_size(path);
  if (unclaimed == 0) fail(ErrorKind::file, "it is empty");
  const Archive archive = open_archive(path, ZIP_RDONLY);
  StoredArrays arrays;
  std::set<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), i, 0, &entry) != 0) fail_with(zip_get_error(archive.get()));
    if (!is_array(archive.get(), entry)) continue;
    std::string name = entry.name;
    if (name.ends_with(entry_suffix)) name.resize(name.size() - entry_suffix.size());
    try {
      if (!names.insert(name).second) fail(ErrorKind::file, "it appears twice");
      if (entry.comp_size > unclaimed ||
          entry.size / greatest_expansion(entry.comp_method) > entry.comp_size) {
        fail(ErrorKind::file, "it claims ", entry.size, " bytes, more than the archive can hold");
      }
      unclaimed -= entry.comp_size;
      EntryReader reader(archive.get(), entry);
      arrays.push_back(read_npy(registry, reader, name, is_wanted(name)));
      if (arrays.back().tensor.defined()) reader.finish();
    } catch (const Error& error) {
      fail(error.kind(), "array '", name, "': ", error.what());
    }
  }
  return arrays;
}

void write_npz(Replacement& file, const Arrays& contiguous) {
  if (contiguous.empty()) {
    // libzip deletes an archive with no entries. This is a bare end-of-directory record.
    return file.write(std::string("PK\5\6").append(18, '\0'));
  }
  std::deque<std::string> headers;  // libzip reads them when the archive is closed
  Archive archive = open_archive(file.path(), ZIP_TRUNCATE);
  for (const auto& [name, tensor] : contiguous) {
    const auto fragment = [](std::string_view bytes) {
      return zip_buffer_fragment_t{reinterpret_cast<zip_uint8_t*>(const_cast<char*>(bytes.data())),
                                   bytes.size()};
    };
    const std::array parts{fragment(headers.emplace_back(npy_header(tensor))),
                           fragment(bytes_of(tensor))};
    zip_source_t* source = zip_source_buffer_fragment(archive.get(), parts.data(), parts.size(), 0);
    const zip_int64_t index = zip_file_add(
        archive.get(), (name + std::string(entry_suffix)).c_str(), source, ZIP_FL_ENC_UTF_8);
    if (index < 0) zip_source_free(source);
    if (index < 0 || zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) != 0) {
      fail_with(zip_get_error(archive.get()));
    }
  }
  if (zip_close(archive.get()) != 0) fail_with(zip_get_error(archive.get()));
  std::ignore = archive.release();
}

}  // namespace tl::files
