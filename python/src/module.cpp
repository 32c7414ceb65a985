#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <bit>

#include "dlpack.hpp"

namespace tlops {
namespace {

/// GOMP_parallel, the call behind `#pragma omp parallel`. With 0 threads it takes the program's
/// number.
using OpenMpParallel = void (*)(void (*body)(void*), void* data, unsigned threads, unsigned flags);

tl::Registry* registry_on_openmp(std::uintptr_t address) {
  const auto on_team = [parallel = std::bit_cast<OpenMpParallel>(address)](
                           int count, const std::function<void(int)>& task) {
    std::atomic<int> claimed = 0;
    auto work = [&] {
      for (int next = 0; (next = claimed++) < count;) task(next);
    };
    parallel([](void* body) { (*static_cast<decltype(work)*>(body))(); }, &work, 0, 0);
  };
  return new tl::Registry({.parallel_for = on_team});
}

std::vector<std::filesystem::path> plugin_libraries(const tl::Registry& registry) {
  std::vector<std::filesystem::path> libraries;
  for (const tl::InstalledPlugin& plugin : registry.plugins()) {
    libraries.push_back(plugin.library(tl::InstructionSet::baseline));
  }
  return libraries;
}

auto list_plugins(const tl::Registry& registry) {
  std::vector<std::tuple<std::string, std::string, std::filesystem::path>> list;
  for (const auto& [plugin, manifest] : registry.plugins())
    list.emplace_back(plugin.name, plugin.version, manifest);
  return list;
}

void load_plugins(tl::Registry& registry, const std::filesystem::path& folder) {
  registry.load_plugins(folder);
}

void synchronize(const tl::Registry& registry, const std::string& device) {
  registry.synchronize(registry.device(device));
}

}  // namespace

// No registry is ever destroyed, since an array may need it until the interpreter has gone.
tl::Registry& shared_registry() {
  static auto* const registry = new tl::Registry();
  return *registry;
}

}  // namespace tlops

NB_MODULE(_core, module) {
  using namespace tlops;
  nb::set_leak_warnings(false);
  bind_errors(module);
  nb::class_<tl::Registry>(module, "Registry")
      .def("load_plugins", load_plugins, nb::call_guard<ReleasedGil>())
      .def("full_names", &tl::Registry::list_ops)
      .def("plugins", list_plugins)
      .def("cached_bytes", &tl::Registry::cached_bytes)
      .def("set_cache_limit", &tl::Registry::set_cache_limit, nb::call_guard<ReleasedGil>())
      .def("empty_cache", &tl::Registry::empty_cache, nb::call_guard<ReleasedGil>())
      .def("plugin_libraries", plugin_libraries)
      .def("borrow", borrow_tensor)
      .def("synchronize", synchronize, nb::call_guard<ReleasedGil>())
      .def("set_stream",
           [](tl::Registry& registry, const std::string& device, std::uintptr_t stream) {
             registry.set_stream(registry.device(device), std::bit_cast<void*>(stream));
           });
  module.def("shared_registry", shared_registry, nb::rv_policy::reference);
  module.def("registry_on_openmp", registry_on_openmp, nb::rv_policy::reference);
  bind_tensor(module);
  bind_op(module);
}
