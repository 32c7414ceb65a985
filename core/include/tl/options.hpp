#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory_resource>
#include <optional>
#include <string_view>

#include "tl/description.hpp"

namespace tl {

enum class LogLevel : std::uint8_t { debug, info, warning, error, off };

/// What `load_plugins` does if a plugin has the name of a different one that the registry has.
enum class NameClash : std::uint8_t {
  fail,        ///< and load nothing of that folder
  keep_first,  ///< with a warning, as suits a folder on a search path
};

struct RegistryOptions {
  /// 0 for one on each core that the process may use. 1 starts none.
  int threads = 0;
  /// Your own pool, in place of tl's: run `task(0)` to `task(count - 1)`, and return when all have.
  std::function<void(int count, const std::function<void(int)>& task)> parallel_for;
  /// Takes the messages that would otherwise go to standard error.
  std::function<void(LogLevel, std::string_view)> log;
  LogLevel log_level = LogLevel::warning;
  /// The most bytes of freed buffers to keep for reuse, on each device.
  std::size_t cache_bytes = std::size_t{1} << 30;
  /// Where the elements of CPU tensors come from, in place of the heap. It must outlive them.
  std::pmr::memory_resource* memory = nullptr;
  /// Loads each library from a copy, so that its file can be overwritten in place.
  bool copy_libraries = false;
  /// For `with_standard_ops`. By default, where CMake built or found them.
  std::filesystem::path standard_plugins;
  /// The widest vector code to load. By default, what TL_CPU says, or the processor's best.
  std::optional<InstructionSet> cpu;
};

/// Where one prepared call does its work. By default it uses the registry's stream and memory.
struct CallOptions {
  /// For CUDA, a cudaStream_t, of which null is a valid one. A stream needs `scratch` too.
  std::optional<void*> stream{};
  /// Supplies the memory of each tensor that the call makes on its device: temporaries, saved
  /// tensors and new results. It must outlive them. Memory is given back while work that uses it
  /// may still be queued, so reuse it only in the stream's order.
  std::pmr::memory_resource* scratch = nullptr;
};

}  // namespace tl
