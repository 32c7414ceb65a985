// The safetensors format: a 64-bit length, a JSON header, and the arrays with no gaps between them.

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <optional>

#include "formats.hpp"

namespace tl::files {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t longest_json = 100'000'000;  // the format's own limit
constexpr std::string_view metadata_key = "__metadata__";
constexpr std::array<std::string_view, dtype_count> type_names{"BOOL", "I8",  "I16", "I32", "I64",
                                                               "U8",   "U16", "U32", "U64", "F16",
                                                               "BF16", "F32", "F64", "C64", ""};

struct Entry {
  std::string name;
  std::string type;
  std::optional<DType> dtype;
  Shape shape;
  std::int64_t begin;
  std::int64_t end;
};

Shape sizes(const Json& item, const char* key) {
  const auto is_size = [](const Json& number) {
    return number.is_number_unsigned() && std::in_range<std::int64_t>(number.get<std::uint64_t>());
  };
  const auto list = item.find(key);
  if (list == item.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), is_size)) {
    fail(ErrorKind::file, "its ", key, " is not a list of sizes");
  }
  return list->get<Shape>();
}

Entry parse_entry(const std::string& name, const Json& item) try {
  const auto type = item.find("dtype");
  if (type == item.end() || !type->is_string()) fail(ErrorKind::file, "it has no dtype");
  const auto* known = std::find(type_names.begin(), type_names.end(), type->get<std::string>());
  const Shape offsets = sizes(item, "data_offsets");
  if (offsets.size() != 2 || offsets[1] < offsets[0])
    fail(ErrorKind::file, "its data_offsets are not a range");
  Entry entry{name,      type->get<std::string>(), std::nullopt, sizes(item, "shape"), offsets[0],
              offsets[1]};
  if (known == type_names.end() || known->empty()) return entry;
  const auto dtype = static_cast<DType>(known - type_names.begin());
  if (entry.end - entry.begin != checked_bytes(entry.shape, dtype)) {
    fail(ErrorKind::file, "its data_offsets do not span ", dtype, " ", Dims(entry.shape));
  }
  entry.dtype = dtype;
  return entry;
} catch (const Error& error) {
  fail(ErrorKind::file, "array '", name, "': ", error.what());
}

std::vector<Entry> read_header(Reader& reader) {
  std::uint64_t length = 0;
  reader.read(&length, sizeof(length), "the header's length");
  if (length > longest_json) {
    fail(ErrorKind::file, "it is not in the safetensors format, or its header is over 100 MB");
  }
  const Json header = Json::parse(reader.read_text(length, "the header"), nullptr, false);
  if (!header.is_object()) fail(ErrorKind::file, "its header is not a JSON object");
  std::vector<Entry> entries;
  for (const auto& item : header.items()) {
    if (item.key() != metadata_key) entries.push_back(parse_entry(item.key(), item.value()));
  }
  std::stable_sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.begin, a.end) < std::tie(b.begin, b.end);
  });
  return entries;
}

}  // namespace

StoredArrays read_safetensors(const Registry& registry, Reader& reader,
                              const ArrayFilter& is_wanted) {
  const std::vector<Entry> entries = read_header(reader);
  std::int64_t end = 0;
  for (const Entry& entry : entries) {
    if (std::exchange(end, entry.end) != entry.begin) {
      fail(ErrorKind::file, "array '", entry.name, "' overlaps another, or follows a gap");
    }
  }
  reader.require(end, "the data");
  StoredArrays arrays;
  for (const Entry& entry : entries) {
    StoredArray& array = arrays.emplace_back(StoredArray{entry.name, entry.dtype, entry.shape});
    if (!entry.dtype) array.problem = "tl has no dtype for '" + entry.type + "'";
    if (!is_wanted(entry.name)) {
      reader.skip(entry.end - entry.begin);
    } else if (entry.dtype) {
      array.tensor = reader.read_tensor(registry, entry.shape, *entry.dtype, false);
    } else {
      fail(ErrorKind::dtype, "array '", entry.name, "': ", array.problem);
    }
  }
  return arrays;
}

std::set<std::filesystem::path> read_shard_index(const std::filesystem::path& path) {
  FileReader reader(path);
  if (reader.remaining() > longest_json) fail(ErrorKind::file, "it is over the limit of 100 MB");
  const Json index = Json::parse(reader.read_text(reader.remaining(), "the index"), nullptr, false);
  const auto shards = index.find("weight_map");
  if (shards == index.end() || !shards->is_object())
    fail(ErrorKind::file,
         "it is not the index of a sharded checkpoint, which is JSON with a weight_map");
  std::set<std::filesystem::path> files;
  for (const auto& [name, shard] : shards->items()) {
    const auto file = path_from_utf8(shard.is_string() ? shard.get<std::string>() : "");
    if (file != file.filename() || file.extension() != ".safetensors") {
      fail(ErrorKind::file, "it puts array '", name, "' in '", file.string(),
           "', and tl reads only .safetensors shards that are beside their index");
    }
    files.insert(path.parent_path() / file);
  }
  return files;
}

void write_safetensors(Replacement& file, Arrays contiguous) {
  // The widest first, so that a reader which maps the file finds every array aligned.
  std::stable_sort(contiguous.begin(), contiguous.end(), [](const auto& a, const auto& b) {
    return size_of(a.tensor.dtype()) > size_of(b.tensor.dtype());
  });
  Json header = Json::object();
  std::size_t offset = 0;
  for (const auto& [name, tensor] : contiguous) {
    const std::string_view type = type_names[static_cast<std::size_t>(tensor.dtype())];
    if (type.empty()) fail(ErrorKind::dtype, "safetensors cannot hold complex128; use .npz");
    if (name == metadata_key) fail(ErrorKind::argument, "safetensors reserves the name ", name);
    const std::size_t begin = std::exchange(offset, offset + bytes_of(tensor).size());
    header[name] = {
        {"dtype", type}, {"shape", Shape(tensor.shape())}, {"data_offsets", {begin, offset}}};
  }
  std::string text = header.dump();
  text.append((8 - text.size() % 8) % 8, ' ');
  const std::uint64_t length = text.size();
  file.write({reinterpret_cast<const char*>(&length), sizeof(length)});
  file.write(text);
  for (const NamedTensor& array : contiguous) file.write(bytes_of(array.tensor));
}

}  // namespace tl::files
