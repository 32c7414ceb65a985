#include "tl/files.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <set>

#include "formats.hpp"
#include "substitutes.hpp"

namespace tl {
namespace {

namespace fs = std::filesystem;

enum class Format : std::uint8_t { npy, npz, safetensors, shard_index };

std::optional<Format> find_format(const fs::path& path) {
  std::string extension = path.extension().string();
  std::transform(extension.begin(), extension.end(), extension.begin(),
                 [](unsigned char c) { return std::tolower(c); });
  if (extension == ".npy") return Format::npy;
  if (extension == ".npz") return Format::npz;
  if (extension == ".safetensors") return Format::safetensors;
  if (path.filename().string().ends_with(".index.json")) return Format::shard_index;
  return std::nullopt;
}

Format format_of(const fs::path& path) {
  const auto format = find_format(path);
  if (!format) fail(ErrorKind::file, "its name must end in .npy, .npz or .safetensors");
  if (format == Format::npz && !TL_NPZ)
    fail(ErrorKind::file, "this build has no .npz; use .safetensors");
  return *format;
}

Format format_for(const fs::path& path, std::size_t count) {
  const Format format = format_of(path);
  if (format == Format::shard_index) fail(ErrorKind::file, "tl writes no shards; use .safetensors");
  if (format == Format::npy && count != 1) {
    fail(ErrorKind::file, "a .npy file holds one array, not ", count, "; use .npz or .safetensors");
  }
  return format;
}

/// As in NumPy, a file's first bytes tell its two formats apart, whatever its name.
Format format_to_read(const fs::path& path) {
  if (const std::string reason = files::why_not_the_file(path); !reason.empty())
    fail(ErrorKind::file, reason);
  const Format named = format_of(path);
  if (named != Format::npy && named != Format::npz) return named;
  const std::string start = files::first_bytes(path, files::npy_magic.size());
  if (start == files::npy_magic) return Format::npy;
  return TL_NPZ && start.starts_with("PK") ? Format::npz : named;
}

/// Puts the file's name on whatever goes wrong.
template <class Body>
auto about_file(const char* verb, const fs::path& path, Body body) try {
  return body();
} catch (const Error& error) {
  const bool blame_file = error.kind() == ErrorKind::shape || error.kind() == ErrorKind::rank;
  fail(blame_file ? ErrorKind::file : error.kind(), "cannot ", verb, " ", path.string(), ": ",
       error.what());
} catch (const fs::filesystem_error& error) {
  fail(ErrorKind::file, "cannot ", verb, " ", path.string(), ": ", error.code().message());
} catch (const std::exception& error) {
  fail(ErrorKind::file, "cannot ", verb, " ", path.string(), ": ", error.what());
}

files::Arrays prepared(const std::vector<NamedTensor>& arrays) {
  files::Arrays contiguous;
  std::set<std::string_view> names;
  for (const auto& [name, tensor] : arrays) {
    if (!names.insert(name).second) fail(ErrorKind::argument, "two arrays are named '", name, "'");
    if (name.find('\0') != std::string::npos) fail(ErrorKind::argument, "a name has a zero byte");
    contiguous.push_back({name, tensor.readable().contiguous()});
  }
  return contiguous;
}

files::StoredArrays load_shards(const Registry& registry, const fs::path& index,
                                const ArrayFilter& is_wanted) {
  files::StoredArrays arrays;
  std::set<std::string> names;
  for (const fs::path& shard : files::read_shard_index(index)) {
    for (StoredArray& array : load_some(registry, shard, is_wanted)) {
      if (!names.insert(array.name).second)
        fail(ErrorKind::file, "two of its shards have an array named '", array.name, "'");
      arrays.push_back(std::move(array));
    }
  }
  return arrays;
}

}  // namespace

bool is_tensor_file(const fs::path& path) { return find_format(path).has_value(); }

std::vector<StoredArray> load_some(const Registry& registry, const fs::path& path,
                                   const ArrayFilter& is_wanted) {
  return about_file("read", path, [&]() -> files::StoredArrays {
    const Format format = format_to_read(path);
    if (format == Format::shard_index) return load_shards(registry, path, is_wanted);
    if constexpr (TL_NPZ) {
      if (format == Format::npz) return files::read_npz(registry, path, is_wanted);
    }
    files::FileReader reader(path);
    if (format == Format::safetensors) return files::read_safetensors(registry, reader, is_wanted);
    const std::string name = path.stem().string();
    return {files::read_npy(registry, reader, name, is_wanted(name))};
  });
}

std::vector<NamedTensor> load_all(const Registry& registry, const fs::path& path) {
  std::vector<NamedTensor> arrays;
  for (const StoredArray& array : load_some(registry, path, [](const auto&) { return true; })) {
    arrays.push_back({array.name, array.tensor});
  }
  return arrays;
}

Tensor load(const Registry& registry, const fs::path& path) {
  const std::size_t count = load_some(registry, path, [](const auto&) { return false; }).size();
  if (count != 1)
    fail(ErrorKind::file, path.string(), " holds ", count, " arrays where one is expected");
  return load_all(registry, path).at(0).tensor;
}

void save(const fs::path& path, const std::vector<NamedTensor>& arrays) {
  about_file("write", path, [&] {
    const Format format = format_for(path, arrays.size());
    const files::Arrays contiguous = prepared(arrays);
    files::Replacement file(path);
    if (format == Format::npz) {
      if constexpr (TL_NPZ) files::write_npz(file, contiguous);
    } else if (format == Format::safetensors) {
      files::write_safetensors(file, contiguous);
    } else {
      file.write(files::npy_header(contiguous[0].tensor));
      file.write(files::bytes_of(contiguous[0].tensor));
    }
    file.commit();
  });
}

void save(const fs::path& path, const Tensor& tensor) {
  save(path, {{path.stem().string(), tensor}});
}

void save_text(const fs::path& path, std::string_view text) {
  about_file("write", path, [&] {
    files::Replacement file(path);
    file.write(text);
    file.commit();
  });
}

void check_can_save(const fs::path& path, std::size_t count) {
  about_file("write", path, [&] {
    format_for(path, count);
    const files::Replacement trial(path);
  });
}

}  // namespace tl
