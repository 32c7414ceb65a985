#include "base/host.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>

namespace tl::core {
namespace {

InstructionSet chosen_instruction_set(const RegistryOptions& options) {
  const InstructionSet best = best_instruction_set();
  if (options.cpu) return std::min(*options.cpu, best);
  const char* asked = std::getenv("TL_CPU");
  if (asked == nullptr || *asked == '\0') return best;
  try {
    return std::min(parse_instruction_set(asked), best);
  } catch (const Error& error) {
    fail(error.kind(), "TL_CPU: ", error.what());
  }
}

}  // namespace

std::uint64_t next_id() {
  static std::atomic<std::uint64_t> last = 0;
  constexpr std::uint64_t batch = 1024;  // each thread reserves this many at a time
  thread_local constinit std::uint64_t latest = 0;
  if (latest % batch == 0) latest = last.fetch_add(batch, std::memory_order_relaxed);
  return ++latest;
}

Host::Host(const tl_host& services, const RegistryOptions& options)
    : tl_host(services),
      instruction_set(chosen_instruction_set(options)),
      uses_heap(options.memory == nullptr),
      copies_libraries(options.copy_libraries),
      logger(options),
      allocator(cpu_memory(options.memory), options.cache_bytes),
      pool(options.threads, options.parallel_for) {}

}  // namespace tl::core
