#include "loading/library.hpp"

#include <set>
#include <sstream>

#include "base/abi_reading.hpp"

namespace tl {
namespace core {
namespace {

namespace fs = std::filesystem;

void check_abi(std::int64_t version) {
  if (version == TL_ABI_VERSION) return;
  fail(ErrorKind::plugin, "it needs ABI version ", version, ", and this host has version ",
       TL_ABI_VERSION, version > TL_ABI_VERSION ? "; upgrade tl" : "");
}

void read_additions(const tl_plugin_def& def, LibraryContents& contents) {
  for (const auto& device : read_list(def.devices, def.device_count, "a device", read_device)) {
    contents.devices.push_back({device, def.name});
    DeviceDescription& described = contents.description.devices.emplace_back(device.name);
    std::istringstream files(device.driver_files != nullptr ? device.driver_files : "");
    for (std::string file; std::getline(files, file, ';');) described.driver_files.push_back(file);
  }
  for (const tl_kernel_def& kernel :
       read_list(def.kernels, def.kernel_count, "a kernel", read_struct<tl_kernel_def>)) {
    contents.kernels.push_back({kernel, def.name});
    const std::string op = read_text(kernel.op, "a kernel's op");
    if (op.find('.') == std::string::npos || kernel.forward == nullptr) {
      fail(ErrorKind::plugin, "its kernel for '", op, "' needs a forward, and the op's full name");
    }
    contents.description.kernels.push_back({op, read_name(kernel.device, "a kernel's device"),
                                            DTypes(kernel.dtypes & dtypes::all.bits)});
  }
}

LibraryContents read_library(const fs::path& path, bool from_copy) {
  const tl_plugin_def def =
      read_struct(open_library(path, from_copy), "the result of tl_plugin_entry");
  check_abi(def.abi_version);
  LibraryContents contents{.file = path, .file_version = version_of(path)};
  contents.description = {
      .name = read_name(def.name, "the plugin's name"),
      .version = read_text(def.version, "the plugin's version"),
      .abi = def.abi_version,
      .library = path.stem().string(),
      .requirements =
          read_list(def.requirements, def.requirement_count, "a requirement", read_text),
      .dependencies = read_list(def.dependencies, def.dependency_count, "a dependency", read_name)};
  contents.ops = read_list(def.ops, def.op_count, "an op", [&](const tl_op_def* op, const char*) {
    return std::make_unique<Op>(op, def.name);
  });
  std::set<std::string> names;
  for (const auto& op : contents.ops) {
    if (!names.insert(op->description.name).second) {
      fail(ErrorKind::plugin, "it defines op '", op->description.name, "' twice; rename one");
    }
    contents.description.ops.push_back(op->description);
  }
  read_additions(def, contents);
  return contents;
}

fs::path best_library(const InstalledPlugin& plugin, InstructionSet widest) {
  const auto& built = plugin.description.instruction_sets;
#ifdef __x86_64__
  if (!built.empty() && !__builtin_cpu_supports("sse4.2")) {
    fail(ErrorKind::plugin, "its vector code needs a processor with SSE4.2");
  }
#endif
  InstructionSet best = InstructionSet::baseline;
  for (const InstructionSet set : {InstructionSet::avx2, InstructionSet::avx512}) {
    if (set <= widest && std::find(built.begin(), built.end(), to_string(set)) != built.end())
      best = set;
  }
  return plugin.library(best);
}

std::string first_difference(const PluginDescription& listed, const PluginDescription& actual) {
  if (listed.name != actual.name || listed.version != actual.version) {
    return "the library is " + actual.name + " " + actual.version;
  }
  if (listed.requirements != actual.requirements || listed.dependencies != actual.dependencies) {
    return "what they require or call differs";
  }
  if (listed.devices != actual.devices || listed.kernels != actual.kernels) {
    return "their devices or kernels differ";
  }
  const auto same_but_for_wording = [](OpDescription a, const OpDescription& b) {
    a.summary = b.summary;
    return a == b;
  };
  const auto [left, right] = std::mismatch(listed.ops.begin(), listed.ops.end(), actual.ops.begin(),
                                           actual.ops.end(), same_but_for_wording);
  if (left != listed.ops.end()) return "they differ at op '" + left->name + "'";
  return right != actual.ops.end() ? "the manifest lacks op '" + right->name + "'" : "";
}

void create_state(const Host& host, Op& op, const fs::path& folder) try {
  if (op.def.create == nullptr) return;
  const InsideKernel inside;
  const Running running(&op);
  void* state = nullptr;
  call_plugin(op.def.create, static_cast<const tl_host*>(&host), folder.string().c_str(), &state);
  op.state.reset(state, [&op](void* made) {
    const Running destroying(&op);
    if (op.def.destroy != nullptr) op.def.destroy(made);
  });
} catch (const Error& error) {
  fail(ErrorKind::plugin, "op '", op.description.name, "' failed to start: ", error.what());
}

}  // namespace

LibraryContents load_library(const Host& host, const InstalledPlugin& plugin) {
  check_abi(plugin.description.abi);
  for (const std::string& extension : plugin.description.requirements) {
    if (host.extension(&host, extension.c_str()) == nullptr) {
      fail(ErrorKind::plugin, "it requires '", extension, "', which this host lacks; upgrade tl");
    }
  }
  const fs::path path = best_library(plugin, host.instruction_set);
  const Running no_op(nullptr);
  // An op's state outlives the call that happens to load it, so it must not use that call's memory.
  const ScopedValue<Executor*> registrys_own(this_thread.executor, nullptr);
  const ScopedValue loading(this_thread.plugin, plugin.description.name.c_str());
  LibraryContents contents = read_library(path, host.copies_libraries);
  if (const auto difference = first_difference(plugin.description, contents.description);
      !difference.empty()) {
    fail(ErrorKind::plugin, "the manifest does not match ", path.filename().string(), ": ",
         difference, "; rebuild the plugin, or reinstall both files");
  }
  for (const auto& op : contents.ops) create_state(host, *op, plugin.manifest.parent_path());
  host.logger.write(LogLevel::info, "loaded " + path.string());
  return contents;
}

}  // namespace core

PluginDescription describe_library(const std::filesystem::path& library) {
  return core::read_library(library, /*from_copy=*/false).description;
}

}  // namespace tl
