#include "parsers.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>

#include "../../core/files/formats.hpp"
#include "language/compile.hpp"
#include "language/literal.hpp"
#include "tl/print.hpp"

namespace {

const tl::Registry& no_ops() {
  static const tl::Registry registry({.threads = 1, .cache_bytes = 0});
  return registry;
}

class MemoryReader : public tl::files::Reader {
 public:
  explicit MemoryReader(std::string_view bytes) : Reader(bytes.size()), rest_(bytes) {}

 private:
  void read_exactly(void* to, std::uint64_t bytes) override {
    rest_.remove_prefix(rest_.copy(static_cast<char*>(to), bytes));
  }

  std::string_view rest_;
};

tl::PluginDescription manifest_from(std::string_view bytes) {
  static const int file = memfd_create("manifest", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    throw std::logic_error("cannot write the manifest");
  }
  return tl::read_manifest("/proc/self/fd/" + std::to_string(file));
}

void read_manifest_twice(std::string_view bytes) {
  const tl::PluginDescription plugin = manifest_from(bytes);
  for (const tl::OpDescription& op : plugin.ops) op.signature();
  if (manifest_from(to_json(plugin)) != plugin) throw std::logic_error("it does not read back");
}

/// First the header alone, and then each array that tl has a dtype for.
void read_safetensors_twice(std::string_view bytes) {
  std::set<std::string> supported;
  const auto is_supported = [&](const std::string& name) { return supported.contains(name); };
  for (int pass = 0; pass < 2; ++pass) {
    MemoryReader reader(bytes);
    for (const auto& array : tl::files::read_safetensors(no_ops(), reader, is_supported)) {
      if (array.dtype) supported.insert(array.name);
      if (array.tensor.defined()) to_string(array.tensor);
    }
  }
}

/// What follows an '@' at the start is an inline value.
void run_expression(std::string_view text) {
  using namespace tl::host;
  if (text.starts_with('@')) {
    to_string(parse_inline_value(no_ops(), text.substr(1), tl::DType::float32));
    return;
  }
  const Program program = parse_program(std::string(text));
  const tl::Graph graph = compile(program, no_ops(), {"x"}, {tl::DType::float32, tl::cpu});
  tl::Bindings inputs;
  for (const tl::Port& input : graph.inputs()) inputs[input.name] = no_ops().ones({2});
  to_string(graph.run(inputs)["out"]);
}

}  // namespace

bool try_parser(std::string_view parser, std::string_view bytes) try {
  MemoryReader reader(bytes);
  if (parser == "npy") {
    to_string(tl::files::read_npy(no_ops(), reader, "x", true).tensor);
  } else if (parser == "safetensors") {
    read_safetensors_twice(bytes);
  } else if (parser == "manifest") {
    read_manifest_twice(bytes);
  } else if (parser == "expression") {
    run_expression(bytes);
  } else {
    throw std::logic_error("there is no such parser");
  }
  return true;
} catch (const tl::Error&) {
  return false;
}
