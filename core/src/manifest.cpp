// The manifest format. manifests/manifest.schema.json describes the same.

#include "manifest.hpp"

#include <fmt/format.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "abi_reading.hpp"
#include "tl/path.hpp"

namespace tl {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* format_key = "tl_manifest";
constexpr int format_version = 1;
constexpr std::uintmax_t largest_manifest = 16 << 20;

// ---- Writing ----

void put_unless_default(Json& object, const char* key, const auto& value) {
  if (value != std::remove_cvref_t<decltype(value)>{}) object[key] = value;
}

Json op_to_json(const OpDescription& op) {
  Json json{
      {"name", op.name}, {"summary", op.summary}, {"form", op.form}, {"inputs", Json::array()}};
  for (const InputDescription& input : op.inputs) {
    Json& item = json["inputs"].emplace_back(Json{{"name", input.name}});
    put_unless_default(item, "dtypes", to_string(input.dtypes));
    put_unless_default(item, "optional", input.optional);
    put_unless_default(item, "variadic", input.variadic);
    put_unless_default(item, "default", input.default_value);
  }
  for (const AttributeDescription& attribute : op.attributes) {
    Json& item =
        json["attributes"].emplace_back(Json{{"name", attribute.name}, {"type", attribute.type}});
    put_unless_default(item, "required", attribute.required);
    put_unless_default(item, "default", attribute.default_value);
  }
  json["outputs"] = op.outputs;
  for (const KernelDescription& kernel : op.kernels) {
    json["kernels"].push_back({{"device", kernel.device}, {"dtypes", to_string(kernel.dtypes)}});
  }
  json["derivative"] = op.derivative;
  return json;
}

// ---- Reading ----

// Objects as trees: those of ordered_json are lists, in which parsing many keys is quadratic.
using Parsed = nlohmann::json;

template <class T>
T optional_field(const Parsed& object, const char* key) try {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    // The library would convert any number, however large.
    const auto found = object.find(key);
    if (found != object.end() && found->is_number() &&
        (std::abs(found->get<double>()) > INT32_MAX || std::fmod(found->get<double>(), 1) != 0)) {
      fail(ErrorKind::plugin, "\"", key, "\" must be a small whole number");
    }
  }
  return object.value(key, T{});
} catch (const Parsed::type_error& error) {
  const std::string_view reason = error.what();
  fail(ErrorKind::plugin, "\"", key, "\": ", reason.substr(reason.find("] ") + 2));
}

template <class T>
T field(const Parsed& object, const char* key) {
  if (!object.contains(key)) fail(ErrorKind::plugin, "\"", key, "\" is missing");
  return optional_field<T>(object, key);
}

/// By reference, since copying JSON recurses as deep as it is nested.
const Parsed& list_field(const Parsed& object, const char* key) {
  static const Parsed none = Parsed::array();
  const auto found = object.find(key);
  if (found == object.end()) return none;
  if (!found->is_array()) fail(ErrorKind::plugin, "\"", key, "\" must be a list");
  return *found;
}

/// Dtypes that only a later host knows are left out.
DTypes dtypes_field(const Parsed& object) {
  std::istringstream names(optional_field<std::string>(object, "dtypes"));
  DTypes set;
  for (std::string name; std::getline(names >> std::ws, name, ',');) {
    for (const DType dtype : every_dtype) set = to_string(dtype) == name ? set | dtype : set;
  }
  return set;
}

OpDescription op_from_json(const Parsed& json, const std::string& plugin) {
  OpDescription op{.name = core::checked_name(field<std::string>(json, "name"), "an op's name"),
                   .plugin = plugin,
                   .summary = optional_field<std::string>(json, "summary"),
                   .form = field<std::string>(json, "form"),
                   .outputs = field<int>(json, "outputs"),
                   .derivative = field<std::string>(json, "derivative")};
  for (const Parsed& item : list_field(json, "inputs")) {
    op.inputs.push_back({field<std::string>(item, "name"), dtypes_field(item),
                         optional_field<bool>(item, "optional"),
                         optional_field<bool>(item, "variadic"),
                         optional_field<std::string>(item, "default")});
  }
  for (const Parsed& item : list_field(json, "attributes")) {
    op.attributes.push_back({field<std::string>(item, "name"), field<std::string>(item, "type"),
                             optional_field<bool>(item, "required"),
                             optional_field<std::string>(item, "default")});
  }
  for (const Parsed& item : list_field(json, "kernels")) {
    op.kernels.push_back({field<std::string>(item, "device"), dtypes_field(item)});
  }
  return op;
}

void check_library_path(const std::filesystem::path& library) {
  const auto normal = library.lexically_normal();
  if (!normal.has_filename() || normal.has_root_path() || *normal.begin() == ".." ||
      normal == ".") {
    fail(ErrorKind::plugin, "\"library\" must name a file inside the manifest's folder; got '",
         library.string(), "'");
  }
}

PluginDescription plugin_from_json(const Parsed& json) {
  if (const auto version = field<std::int64_t>(json, format_key); version != format_version) {
    fail(ErrorKind::plugin, "its format is version ", version, ", and this host reads version ",
         format_version, "; upgrade tl");
  }
  using Names = std::vector<std::string>;
  PluginDescription plugin{
      .name = core::checked_name(field<std::string>(json, "name"), "the plugin's name"),
      .version = field<std::string>(json, "version"),
      .abi = field<std::int64_t>(json, "abi"),
      .library = field<std::string>(json, "library"),
      .instruction_sets = optional_field<Names>(json, "instruction_sets"),
      .requirements = optional_field<Names>(json, "requires"),
      .dependencies = optional_field<Names>(json, "calls"),
      .system_libraries = optional_field<Names>(json, "system_libraries")};
  check_library_path(path_from_utf8(plugin.library));
  if (!json.contains("ops")) fail(ErrorKind::plugin, "\"ops\" is missing");
  std::set<std::string> names;
  for (const Parsed& item : list_field(json, "ops")) {
    const std::string& name = plugin.ops.emplace_back(op_from_json(item, plugin.name)).name;
    if (!names.insert(name).second) fail(ErrorKind::plugin, "it lists op '", name, "' twice");
  }
  for (const Parsed& item : list_field(json, "devices")) {
    plugin.devices.push_back(
        {core::checked_name(field<std::string>(item, "name"), "a device's name"),
         optional_field<Names>(item, "driver_files")});
  }
  for (const Parsed& item : list_field(json, "kernels")) {
    plugin.kernels.push_back(
        {field<std::string>(item, "op"), field<std::string>(item, "device"), dtypes_field(item)});
  }
  return plugin;
}

/// Null for a file of data, however large or malformed.
Parsed parse_file(const std::filesystem::path& path) try {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) fail(ErrorKind::plugin, error.message());
  std::ifstream file(path, std::ios::binary);
  std::string text(std::min(size, largest_manifest), '\0');
  if (!file.read(text.data(), std::ssize(text)))
    fail(ErrorKind::plugin, std::generic_category().message(errno));
  if (text.empty()) fail(ErrorKind::plugin, "it is empty");
  if (text.find('\0') != std::string::npos) fail(ErrorKind::plugin, "it is not UTF-8 text");
  if (text.find(format_key) == std::string::npos) return nullptr;
  if (size > largest_manifest) fail(ErrorKind::plugin, "it is larger than the limit of 16 MiB");
  return Parsed::parse(text, nullptr, true, /*ignore_comments=*/true);
} catch (const Parsed::exception& error) {
  const std::string_view reason = error.what();
  fail(ErrorKind::plugin, reason.substr(reason.find("] ") + 2));
}

}  // namespace

std::optional<PluginDescription> core::read_if_manifest(const std::filesystem::path& path) try {
  const Parsed json = parse_file(path);
  if (!json.contains(format_key)) return std::nullopt;
  return plugin_from_json(json);
} catch (const Error& error) {
  const bool has_cure = std::string_view(error.what()).ends_with("; upgrade tl");
  fail(ErrorKind::plugin, "cannot use the manifest ", path.string(), ": ", error.what(),
       has_cure ? "" : "; rebuild or reinstall the plugin");
}

PluginDescription read_manifest(const std::filesystem::path& manifest) {
  auto plugin = core::read_if_manifest(manifest);
  if (!plugin) fail(ErrorKind::plugin, manifest.string(), " has no \"", format_key, "\" key");
  return *plugin;
}

std::string to_json(const PluginDescription& plugin) {
  Json json{{format_key, format_version},
            {"name", plugin.name},
            {"version", plugin.version},
            {"abi", plugin.abi},
            {"library", plugin.library}};
  put_unless_default(json, "instruction_sets", plugin.instruction_sets);
  put_unless_default(json, "requires", plugin.requirements);
  put_unless_default(json, "calls", plugin.dependencies);
  put_unless_default(json, "system_libraries", plugin.system_libraries);
  json["ops"] = Json::array();
  for (const OpDescription& op : plugin.ops) json["ops"].push_back(op_to_json(op));
  for (const auto& [name, driver_files] : plugin.devices) {
    put_unless_default(json["devices"].emplace_back(Json{{"name", name}}), "driver_files",
                       driver_files);
  }
  for (const auto& [op, device, dtypes] : plugin.kernels) {
    json["kernels"].push_back({{"op", op}, {"device", device}, {"dtypes", to_string(dtypes)}});
  }
  return json.dump(2) + "\n";
}

std::string to_json(const OpDescription& op) { return op_to_json(op).dump(2) + "\n"; }

}  // namespace tl
