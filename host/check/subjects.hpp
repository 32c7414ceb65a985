#pragma once

// The two things that are checked, each in a process of its own.

#include <functional>

#include "../search_path.hpp"
#include "report.hpp"

namespace tl::host::checks {

/// Its manifest against each of its libraries, and what those export and need.
void check_files(const SearchPath& search, const InstalledPlugin& plugin, Report& report);

/// Runs `give_results` for a case in a new process, where even an op's static variables are new.
using FreshRun = std::function<Outcome(std::size_t case_number)>;

void check_op(const SearchPath& search, const std::string& op, std::optional<std::size_t> only_case,
              const FreshRun& run_afresh, Report& report);

/// Reports the outputs and gradients of one call.
void give_results(const SearchPath& search, const std::string& op, std::size_t case_number,
                  Report& report);

/// With the plugins of the search path, and no warnings: the parent process has seen those.
inline Registry quiet_registry(const SearchPath& search, RegistryOptions options = {}) {
  options.log_level = LogLevel::error;
  Registry registry(options);
  search.load_into(registry);
  return registry;
}

}  // namespace tl::host::checks
