#include "tl/files.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <set>

#include "formats.hpp"

namespace tl {
namespace {

namespace fs = std::filesystem;

enum class Format : std::uint8_t { npy, npz, safetensors };

std::optional<Format> find_format(const fs::path& path) {
  std::string extension = path.extension().string();
  std::transform(extension.begin(), extension.end(), extension.begin(),
                 [](unsigned char c) { return std::tolower(c); });
  if (extension == ".npy") return Format::npy;
  if (extension == ".npz") return Format::npz;
  if (extension == ".safetensors") return Format::safetensors;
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
  if (format == Format::npy && count != 1) {
    fail(ErrorKind::file, "a .npy file holds one array, not ", count, "; use .npz or .safetensors");
  }
  return format;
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

}  // namespace

bool is_tensor_file(const fs::path& path) { return find_format(path).has_value(); }

std::vector<NamedTensor> load_all(const Registry& registry, const fs::path& path) {
  FileContents contents = load_supported(registry, path);
  for (const auto& [name, reason] : contents.unsupported) {
    fail(ErrorKind::dtype, "cannot read ", path.string(), ": array '", name, "': ", reason);
  }
  return std::move(contents.arrays);
}

FileContents load_supported(const Registry& registry, const fs::path& path) {
  return about_file("read", path, [&]() -> FileContents {
    const Format format = format_of(path);
    if constexpr (TL_NPZ) {
      if (format == Format::npz) return files::read_npz(registry, path);
    }
    files::FileReader reader(path);
    if (format == Format::safetensors) return files::read_safetensors(registry, reader);
    return {.arrays = {{path.stem().string(), files::read_npy(registry, reader)}}};
  });
}

Tensor load(const Registry& registry, const fs::path& path) {
  const auto arrays = load_all(registry, path);
  if (arrays.size() != 1) {
    fail(ErrorKind::file, path.string(), " holds ", arrays.size(), " arrays where one is expected");
  }
  return arrays[0].tensor;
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
