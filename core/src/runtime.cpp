#include "runtime.hpp"

#include <algorithm>
#include <cstdlib>

#include "catalog.hpp"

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

Runtime::Runtime(const RegistryOptions& options)
    : tl_host(host_table()),
      instruction_set(chosen_instruction_set(options)),
      uses_own_memory(options.memory == nullptr),
      copies_libraries(options.copy_libraries),
      logger(options),
      allocator(cpu_memory(options.memory), options.cache_bytes),
      pool(options.threads, options.parallel_for),
      devices(*this, options.cache_bytes),
      catalog_(std::make_unique<Catalog>(*this, instruction_set)) {}

Runtime::~Runtime() = default;

void Runtime::close() {
  catalog_.reset();
  pool.stop();
  devices.set_cache_limit(0);
  logger.close();
}

void Runtime::require_open() const {
  if (!catalog_) {
    tl::fail(ErrorKind::argument,
             "this tensor's registry has been destroyed; keep it for as long as ops are run");
  }
}

Catalog& Runtime::catalog() const {
  require_open();
  return *catalog_;
}

}  // namespace tl::core
