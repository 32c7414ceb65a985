#include <fmt/format.h>

#include "job.hpp"
#include "tl/diagnostics.hpp"
#include "tl/print.hpp"

namespace tl::host {

void run(const Registry& registry, const RunOptions& options) {
  Job job(registry, options);
  std::optional<Profiler> profiler;
  if (options.profile) profiler.emplace();
  const std::vector<NamedTensor> results = job.run();
  job.synchronize();

  if (options.output) {
    save(path_from_utf8(*options.output), results);
  } else {
    for (const auto& [name, tensor] : results) {
      const std::string text = to_string(tensor.readable());
      fmt::print("{} ={}{}\n", name, text.find('\n') == std::string::npos ? ' ' : '\n', text);
    }
  }
  if (profiler) fmt::print(stderr, "{}", profiler->table());
}

}  // namespace tl::host
