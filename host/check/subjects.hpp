#pragma once

// The two things that are checked, each in a process of its own.

#include "../search_path.hpp"
#include "report.hpp"

namespace tl::host::checks {

/// Its manifest against each of its libraries, and what those export and need.
void check_files(const SearchPath& search, const InstalledPlugin& plugin, Report& report);

void check_op(const SearchPath& search, const std::string& op, std::optional<std::size_t> only_case,
              Report& report);

/// With the plugins of the search path, and no warnings: the parent process has seen those.
inline Registry quiet_registry(const SearchPath& search, RegistryOptions options = {}) {
  options.log_level = LogLevel::error;
  Registry registry(options);
  search.load_into(registry);
  return registry;
}

}  // namespace tl::host::checks
