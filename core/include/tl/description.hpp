#pragma once

// What a manifest says, and so what is known of an op before its plugin is loaded.

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tl/dtype.hpp"
#include "tl/embedding_only.hpp"
#include "tl/op_schema.hpp"

namespace tl {

enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };
inline constexpr std::array every_instruction_set{InstructionSet::baseline, InstructionSet::avx2,
                                                  InstructionSet::avx512};

std::string_view to_string(InstructionSet set);
std::string_view to_string(Form form);
InstructionSet parse_instruction_set(std::string_view name);
InstructionSet best_instruction_set();

/// The bytes of a contiguous tensor. It throws for a shape that no tensor can have.
std::int64_t checked_bytes(Dims shape, DType dtype);

struct InputDescription {
  std::string name;
  DTypes dtypes;  ///< empty if it shares the op's dtype
  bool optional = false;
  bool variadic = false;
  std::string default_value;  ///< as typed in an expression; empty if there is none

  bool operator==(const InputDescription&) const = default;
};

struct AttributeDescription {
  std::string name;
  std::string type;
  bool required = false;
  std::string default_value;

  bool operator==(const AttributeDescription&) const = default;
};

struct KernelDescription {
  std::string device;  ///< "any" for a view, a composite op or a traced formula
  DTypes dtypes;

  bool operator==(const KernelDescription&) const = default;
};

struct OpDescription {
  std::string name;
  std::string plugin;  ///< empty for an op added in-process
  std::string summary;
  std::string form;
  std::vector<InputDescription> inputs;
  std::vector<AttributeDescription> attributes;
  int outputs = 1;
  std::vector<KernelDescription> kernels;  ///< one for each device
  std::string derivative;                  ///< "exact", "surrogate", "stopped" or "none"

  std::string full_name() const { return plugin.empty() ? name : plugin + "." + name; }
  /// As it is called: "elu(x, alpha=1.0)".
  std::string signature() const;
  bool operator==(const OpDescription&) const = default;
};

/// A kernel for another plugin's op.
struct AddedKernel {
  std::string op;
  std::string device;
  DTypes dtypes;

  bool operator==(const AddedKernel&) const = default;
};

struct DeviceDescription {
  std::string name;
  std::vector<std::string> driver_files;  ///< if none of these exists, it has no driver

  bool operator==(const DeviceDescription&) const = default;
};

struct PluginDescription {
  std::string name;
  std::string version;
  std::int64_t abi = 0;
  std::string library;  ///< within the manifest's folder, and without the platform's suffix
  std::vector<std::string> instruction_sets;  ///< empty if it has no vector code
  std::vector<std::string> requirements;
  std::vector<std::string> dependencies;
  std::vector<std::string> system_libraries;  ///< what its users must install, such as "libz"
  std::vector<OpDescription> ops;
  std::vector<DeviceDescription> devices;
  std::vector<AddedKernel> kernels;

  bool operator==(const PluginDescription&) const = default;
};

struct InstalledPlugin {
  PluginDescription description;
  std::filesystem::path manifest;

  /// The file for one instruction set, whether or not it was built.
  std::filesystem::path library(InstructionSet set) const;
};

/// What a library asks of the system's loader, and offers it.
struct Linkage {
  std::vector<std::string> needed;
  std::vector<std::string> search_folders;
  std::vector<std::string> exports;
};

/// Reads a library without loading it. None on a platform whose format tl does not read.
std::optional<Linkage> read_linkage(const std::filesystem::path& library);

struct DeviceStatus {
  std::string name;  ///< with its index, if it is available: "cuda:0"
  bool available;
  std::string details;              ///< what it is, or why it is unavailable
  DTypes dtypes = tl::dtypes::all;  ///< that its tensors may have
};

/// Loads a plugin's library, and describes it as its manifest should.
PluginDescription describe_library(const std::filesystem::path& library);
PluginDescription read_manifest(const std::filesystem::path& manifest);
std::string to_json(const PluginDescription& plugin);
std::string to_json(const OpDescription& op);

}  // namespace tl
