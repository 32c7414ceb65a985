// The manifest format. manifests/manifest.schema.json describes the same.

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "base/abi_reading.hpp"
#include "loading/plugin_folder.hpp"
#include "tl/path.hpp"

namespace tl {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* format_key = "tl_manifest";
constexpr int format_version = 1;
constexpr std::uintmax_t largest_manifest = 16 << 20;

enum Presence : std::uint8_t {
  needed,
  written,   ///< always, but a reader does without it
  optional,  ///< left out if it is empty or false
};

/// Calls `field(key, member, presence)` for each field of a description, in the file's order.
template <class T>
void for_each_field(T& the, const auto& field) {
  if constexpr (requires { the.name; }) field("name", the.name, needed);
  if constexpr (std::same_as<T, InputDescription>) {
    field("dtypes", the.dtypes, optional);
    field("optional", the.optional, optional);
    field("variadic", the.variadic, optional);
    field("default", the.default_value, optional);
  } else if constexpr (std::same_as<T, AttributeDescription>) {
    field("type", the.type, needed);
    field("required", the.required, optional);
    field("default", the.default_value, optional);
  } else if constexpr (std::same_as<T, OpDescription>) {
    field("summary", the.summary, written);
    field("form", the.form, needed);
    field("inputs", the.inputs, written);
    field("attributes", the.attributes, optional);
    field("outputs", the.outputs, needed);
    field("kernels", the.kernels, optional);
    field("derivative", the.derivative, needed);
  } else if constexpr (std::same_as<T, DeviceDescription>) {
    field("driver_files", the.driver_files, optional);
  } else if constexpr (std::same_as<T, PluginDescription>) {
    field("version", the.version, needed);
    field("abi", the.abi, needed);
    field("library", the.library, needed);
    field("instruction_sets", the.instruction_sets, optional);
    field("requires", the.requirements, optional);
    field("calls", the.dependencies, optional);
    field("system_libraries", the.system_libraries, optional);
    field("ops", the.ops, needed);
    field("devices", the.devices, optional);
    field("kernels", the.kernels, optional);
  } else {  // a kernel
    if constexpr (std::same_as<T, AddedKernel>) field("op", the.op, needed);
    field("device", the.device, needed);
    field("dtypes", the.dtypes, written);
  }
}

template <class T>
concept ListOfObjects = std::is_aggregate_v<typename T::value_type>;

Json write_object(auto description, Json object = {}) {
  for_each_field(description, [&]<class T>(const char* key, const T& value, Presence presence) {
    if (presence == optional && value == T{}) return;
    if constexpr (std::same_as<T, DTypes>) {
      object[key] = to_string(value);
    } else if constexpr (ListOfObjects<T>) {
      object[key] = Json::array();
      for (const auto& item : value) object[key].push_back(write_object(item));
    } else {
      object[key] = value;
    }
  });
  return object;
}

// Objects as trees: those of ordered_json are lists, in which parsing many keys is quadratic.
using Parsed = nlohmann::json;

/// The one fault of a manifest that reinstalling the plugin would not cure.
struct OtherFormat {
  std::int64_t version;
};

template <class T>
void read_field(const Parsed& object, const char* key, T& value, Presence presence) try {
  const auto found = object.find(key);
  if (found == object.end() && presence == needed)
    fail(ErrorKind::plugin, "\"", key, "\" is missing");
  if (found == object.end()) return;
  if constexpr (std::same_as<T, DTypes>) {  // those that only a later host knows are left out
    std::istringstream names(found->get<std::string>());
    for (std::string name; std::getline(names >> std::ws, name, ',');) {
      for (const DType dtype : every_dtype)
        value = to_string(dtype) == name ? value | dtype : value;
    }
  } else if constexpr (ListOfObjects<T>) {
    if (!found->is_array()) fail(ErrorKind::plugin, "\"", key, "\" must be a list");
    for (const Parsed& item : *found)
      for_each_field(value.emplace_back(), [&](auto&&... field) { read_field(item, field...); });
  } else {
    // The library would convert any number, however large.
    if (std::is_signed_v<T> && found->is_number() &&
        (std::abs(found->get<double>()) > INT32_MAX || std::fmod(found->get<double>(), 1) != 0)) {
      fail(ErrorKind::plugin, "\"", key, "\" must be a small whole number");
    }
    value = found->get<T>();
  }
} catch (const Parsed::type_error& error) {
  const std::string_view reason = error.what();
  fail(ErrorKind::plugin, "\"", key, "\": ", reason.substr(reason.find("] ") + 2));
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
  std::int64_t version = 0;
  read_field(json, format_key, version, needed);
  if (version != format_version) throw OtherFormat{version};
  PluginDescription plugin;
  for_each_field(plugin, [&](auto&&... field) { read_field(json, field...); });
  core::checked_name(plugin.name, "the plugin's name");
  check_library_path(path_from_utf8(plugin.library));
  std::set<std::string> names;
  for (OpDescription& op : plugin.ops) {
    op.plugin = plugin.name;
    if (!names.insert(core::checked_name(op.name, "an op's name")).second)
      fail(ErrorKind::plugin, "it lists op '", op.name, "' twice");
  }
  for (const DeviceDescription& device : plugin.devices)
    core::checked_name(device.name, "a device's name");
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
} catch (const OtherFormat& format) {
  fail(ErrorKind::plugin, "cannot use the manifest ", path.string(), ": its format is version ",
       format.version, ", and this host reads version ", format_version, "; upgrade tl");
} catch (const Error& error) {
  fail(ErrorKind::plugin, "cannot use the manifest ", path.string(), ": ", error.what(),
       "; rebuild or reinstall the plugin");
}

PluginDescription read_manifest(const std::filesystem::path& manifest) {
  auto plugin = core::read_if_manifest(manifest);
  if (!plugin) fail(ErrorKind::plugin, manifest.string(), " has no \"", format_key, "\" key");
  return *plugin;
}

std::string to_json(const PluginDescription& plugin) {
  return write_object(plugin, {{format_key, format_version}}).dump(2) + "\n";
}

std::string to_json(const OpDescription& op) { return write_object(op).dump(2) + "\n"; }

}  // namespace tl
