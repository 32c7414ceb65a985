// NumPy's .npy format: a magic string, a version, a Python dict literal, and the elements.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "formats.hpp"

namespace tl::files {
namespace {

constexpr std::uint32_t longest_header = 1 << 20;
constexpr std::array<std::string_view, dtype_count> type_codes{
    "b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "", "f4", "f8", "c8", "c16"};

struct Header {
  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  std::optional<Shape> shape;
};

class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    Header header;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        if (accept("[") || accept("(")) {
          fail(ErrorKind::dtype,
               "it is a structured array; save each field as an array of its own");
        }
        header.descr = quoted();
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!*header.fortran_order) expect("False");
      } else if (key == "shape") {
        header.shape = tuple();
      } else {
        malformed("descr, fortran_order or shape");
      }
      separator('}');
    }
    return header;
  }

 private:
  [[noreturn]] static void malformed(std::string_view expected) {
    fail(ErrorKind::file, "its header is malformed: expected ", expected);
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed(token);
  }

  void separator(char closing) {
    if (!accept(",") && !rest_.starts_with(closing)) malformed("a comma");
  }

  std::string_view quoted() {
    accept("u");  // as Python 2 may write it
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t length = rest_.find(quote);
    if (quote == '\0' || length == std::string_view::npos) malformed("a string");
    return std::exchange(rest_, rest_.substr(length + 1)).substr(0, length);
  }

  Shape tuple() {
    Shape shape;
    expect("(");
    while (!accept(")")) {
      const auto [end, error] =
          std::from_chars(rest_.data(), rest_.data() + rest_.size(), shape.emplace_back());
      if (error == std::errc::result_out_of_range) fail(ErrorKind::file, "its shape overflows");
      if (error != std::errc{}) malformed("an extent");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      accept("L");  // as Python 2 wrote it
      separator(')');
    }
    return shape;
  }

  std::string_view rest_;
};

/// NumPy writes a kind and a size, but reads whatever `numpy.dtype` takes. Other writers use C's
/// letters, or the names.
std::string_view usual_code(std::string_view code) {
  constexpr bool has_wide_long = sizeof(long) == 8;
  constexpr std::array<std::string_view, dtype_count> spellings{
      " ? bool bool_ ",
      " b int8 byte ",
      " h int16 short ",
      " i int32 intc ",
      " q p n int64 int int_ intp longlong ",
      " B uint8 ubyte ",
      " H uint16 ushort ",
      " I uint32 uintc ",
      " Q P N uint64 uint uintp ulonglong ",
      " e float16 half ",
      "",
      " f float32 single ",
      " d float64 float double ",
      " F complex64 csingle ",
      " D complex128 complex cdouble "};
  if (code == "l" || code == "long") return has_wide_long ? "i8" : "i4";
  if (code == "L" || code == "ulong") return has_wide_long ? "u8" : "u4";
  const std::string word = fmt::format(" {} ", code);
  const auto* found = std::ranges::find_if(
      spellings, [&](std::string_view words) { return words.find(word) != words.npos; });
  const bool is_one_word = code.find(' ') == std::string_view::npos;
  return found != spellings.end() && is_one_word ? type_codes[found - spellings.begin()] : code;
}

DType dtype_of_descr(std::string_view descr) {
  const std::string_view code = usual_code(descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0));
  if (code.starts_with('O')) {
    fail(ErrorKind::dtype, "it holds pickled Python objects, which tl never loads; save numbers");
  }
  const auto* found = std::find(type_codes.begin(), type_codes.end(), code);
  if (code.empty() || found == type_codes.end()) {
    fail(ErrorKind::dtype, "tl has no dtype for NumPy's '", descr.substr(0, 20), "'",
         code == "V2" ? "; keep bfloat16 in .safetensors" : "");
  }
  return static_cast<DType>(found - type_codes.begin());
}

std::string read_header_text(Reader& reader) {
  if (reader.read_text(std::min<std::uint64_t>(npy_magic.size(), reader.remaining()), "") !=
      npy_magic) {
    fail(ErrorKind::file, "it is not in the .npy format");
  }
  std::array<std::uint8_t, 2> version{};
  reader.read(version.data(), version.size(), "the version");
  if (version[0] < 1 || version[0] > 3) {
    fail(ErrorKind::file, "it is .npy version ", version[0], "; tl reads versions 1 to 3");
  }
  std::uint32_t length = 0;
  reader.read(&length, version[0] == 1 ? 2 : 4, "the header's length");
  if (length > longest_header) fail(ErrorKind::file, "its header is over the limit of 1 MiB");
  return reader.read_text(length, "the header");
}

}  // namespace

StoredArray read_npy(const Registry& registry, Reader& reader, const std::string& name,
                     bool is_wanted) try {
  const std::string text = read_header_text(reader);
  const auto [descr, fortran_order, shape] = HeaderParser(text).parse();
  if (!descr || !fortran_order || !shape) {
    fail(ErrorKind::file, "its header lacks descr, fortran_order or shape");
  }
  const DType dtype = dtype_of_descr(*descr);
  reader.require(checked_bytes(*shape, dtype), "the data");
  if (!is_wanted) return {name, dtype, *shape};
  const Tensor elements = reader.read_tensor(registry, *shape, dtype, descr->starts_with('>'));
  return {name, dtype, *shape, "", *fortran_order ? read_as_column_major(elements) : elements};
} catch (const Error& error) {
  if (is_wanted || error.kind() != ErrorKind::dtype) throw;
  return {.name = name, .problem = error.what()};
}

std::string npy_header(const Tensor& tensor) {
  const std::string_view code = type_codes[static_cast<std::size_t>(tensor.dtype())];
  if (code.empty()) {
    fail(ErrorKind::dtype,
         "NumPy's formats cannot hold bfloat16; use .safetensors, or cast to float32");
  }
  std::string dict =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                  size_of(tensor.dtype()) == 1 ? '|' : '<', code, to_string(tensor.shape()));
  constexpr std::size_t prefix = npy_magic.size() + 4;
  constexpr std::size_t alignment = 64;
  dict.append(alignment - 1 - (prefix + dict.size()) % alignment, ' ').push_back('\n');
  return std::string(npy_magic) + '\1' + '\0' + static_cast<char>(dict.size() & 0xff) +
         static_cast<char>(dict.size() >> 8) + dict;
}

}  // namespace tl::files
