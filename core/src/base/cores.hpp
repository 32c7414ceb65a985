#pragma once

#include <filesystem>
#include <optional>

namespace tl::core {

/// How many threads can run at once, given this thread's affinity mask and the process's quota.
int usable_cores();

/// The least CPU quota of a process's cgroups and their ancestors, rounded up to whole cores.
/// `membership` is a /proc/PID/cgroup, and `mounts` is where the hierarchies are mounted.
std::optional<int> cgroup_quota(const std::filesystem::path& membership,
                                const std::filesystem::path& mounts);

}  // namespace tl::core
