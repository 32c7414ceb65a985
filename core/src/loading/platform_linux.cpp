#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <fstream>
#include <sstream>

#include "loading/platform.hpp"
#include "tl/description.hpp"

// The linker's name for the header of the file that this code is in.
extern "C" const Elf64_Ehdr __ehdr_start;  // NOLINT(bugprone-reserved-identifier)

namespace tl {
namespace core {
namespace {

namespace fs = std::filesystem;

std::string processor_name(std::uint16_t machine) {
  switch (machine) {
    case EM_X86_64:
      return "x86-64";
    case EM_AARCH64:
      return "64-bit Arm";
    case EM_386:
      return "32-bit x86";
    case EM_ARM:
      return "32-bit Arm";
    default:
      return "ELF machine " + std::to_string(machine);
  }
}

/// A library for this machine, all of whose parts lie inside the file.
class ElfFile {
 public:
  explicit ElfFile(const fs::path& path)
      : path_(path), size_(fs::file_size(path)), file_(path, std::ios::binary) {
    if (!file_) refuse("cannot be read: ", std::generic_category().message(errno));
    const auto start = read<char>(0, std::min<std::uint64_t>(size_, SELFMAG));
    if (std::string_view(start.data(), start.size()).starts_with("MZ"))
      refuse("is a Windows library; use its Linux build");
    if (!std::equal(start.begin(), start.end(), ELFMAG))
      refuse("is not a shared library; reinstall the plugin");
    const Elf64_Ehdr header = read<Elf64_Ehdr>(0, 1)[0];
    if (header.e_machine != __ehdr_start.e_machine || header.e_ident[EI_CLASS] != ELFCLASS64) {
      refuse("is built for ", processor_name(header.e_machine), ", and this host for ",
             processor_name(__ehdr_start.e_machine), "; use the build for this machine");
    }
    for (const Elf64_Phdr& segment : read<Elf64_Phdr>(header.e_phoff, header.e_phnum))
      require(segment.p_offset, segment.p_filesz);
    sections_ = read<Elf64_Shdr>(header.e_shoff, header.e_shnum);
  }

  /// Calls `visit(entry, text)` for each entry of the sections of a type. `text` looks up a name.
  template <class Entry, class Visit>
  void for_each(std::uint32_t type, const Visit& visit) {
    for (const Elf64_Shdr& section : sections_) {
      if (section.sh_type != type || section.sh_link >= sections_.size()) continue;
      std::vector<char> names =
          read<char>(sections_[section.sh_link].sh_offset, sections_[section.sh_link].sh_size);
      names.push_back('\0');
      const auto text = [&](std::uint64_t at) {
        return std::string(&names[std::min(at, names.size() - 1)]);
      };
      for (const Entry& entry : read<Entry>(section.sh_offset, section.sh_size / sizeof(Entry)))
        visit(entry, text);
    }
  }

 private:
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail(ErrorKind::plugin, path_.string(), " ", parts...);
  }

  void require(std::uint64_t offset, std::uint64_t bytes) const {
    if (offset > size_ || bytes > size_ - offset)
      refuse("is truncated, at ", size_, " bytes; copy it again");
  }

  template <class T>
  std::vector<T> read(std::uint64_t offset, std::uint64_t count) {
    require(offset, count * sizeof(T));
    std::vector<T> items(count);
    file_.seekg(static_cast<std::streamoff>(offset));
    file_.read(reinterpret_cast<char*>(items.data()),
               static_cast<std::streamsize>(count * sizeof(T)));
    return items;
  }

  fs::path path_;
  std::uint64_t size_;
  std::ifstream file_;
  std::vector<Elf64_Shdr> sections_;
};

}  // namespace

FileVersion version_of(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0)
    throw fs::filesystem_error("stat", file, {errno, std::generic_category()});
  // Not even `cp -p` can set the time of the last change back.
  return {status.st_ino, std::uint64_t(status.st_size), std::uint64_t(status.st_ctim.tv_sec),
          std::uint64_t(status.st_ctim.tv_nsec)};
}

void require_loadable(const fs::path& library) { const ElfFile checked(library); }

boost::dll::shared_library map_library(const fs::path& library, std::size_t earlier,
                                       bool from_copy) {
  const auto map = [&](const fs::path& path) {
    if (const auto failure = run_initializers(path.c_str()))
      throw InitializerError(
          ErrorKind::plugin,
          "a static initialiser of " + library.filename().string() + " failed: " + *failure);
    return boost::dll::shared_library(path, boost::dll::load_mode::rtld_now);
  };
  std::string folder = library.parent_path().string() + "/";
  if (!from_copy) {
    // The loader compares names as text, and so takes another spelling for another file.
    for (; earlier != 0; earlier /= 2) folder += earlier % 2 == 0 ? "./" : ".//";
    return map(folder + library.filename().string());
  }
  // Beside the original, so that $ORIGIN means the same.
  const struct Copy {
    fs::path path;
    ~Copy() { unlink(path.c_str()); }
  } copy{folder + "." + random_name() + "-" + library.filename().string()};
  fs::copy_file(library, copy.path);
  return map(copy.path);
}

std::string explain_load_failure(const std::system_error& error) {
  std::string words = error.what();
  // Boost.DLL wraps them as "... (dlerror system message: WORDS): Bad file descriptor".
  constexpr std::string_view opening = "(dlerror system message: ";
  if (const std::size_t start = words.find(opening); start != std::string::npos) {
    words = words.substr(start + opening.size(), words.rfind(')') - start - opening.size());
  }
  const auto says = [&](const char* text) { return words.find(text) != std::string::npos; };
  if (says("cannot open shared object"))
    return words + "; install that library, or ship it in the plugin's folder";
  constexpr std::string_view undefined = "undefined symbol: ";
  if (const std::size_t start = words.find(undefined); start != std::string::npos) {
    const std::size_t name = start + undefined.size();
    return words.substr(0, name) + boost::core::demangle(&words[name]) +
           "; link the plugin with the library that defines it";
  }
  if (says("version `")) return words + "; rebuild the plugin on this system, or an older one";
  return words;
}

}  // namespace core

std::optional<Linkage> read_linkage(const std::filesystem::path& library) {
  core::ElfFile file(library);
  Linkage linkage;
  file.for_each<Elf64_Dyn>(SHT_DYNAMIC, [&](const Elf64_Dyn& entry, const auto& text) {
    if (entry.d_tag == DT_NEEDED) linkage.needed.push_back(text(entry.d_un.d_val));
    if (entry.d_tag != DT_RUNPATH && entry.d_tag != DT_RPATH) return;
    std::istringstream folders(text(entry.d_un.d_val));
    for (std::string folder; std::getline(folders, folder, ':');)
      linkage.search_folders.push_back(folder);
  });
  file.for_each<Elf64_Sym>(SHT_DYNSYM, [&](const Elf64_Sym& symbol, const auto& text) {
    if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL)
      linkage.exports.push_back(text(symbol.st_name));
  });
  return linkage;
}

}  // namespace tl
