#include "base/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <climits>
#include <fstream>
#include <string>
#include <thread>

#include "tl/shape.hpp"

namespace tl::core {
namespace {

namespace fs = std::filesystem;

/// Version 2 writes "max" for no limit, and version 1 writes -1.
std::int64_t quota_in(const fs::path& group, bool is_version_2) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (is_version_2) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? divide_up(quota, period) : INT_MAX;
}

}  // namespace

std::optional<int> cgroup_quota(const fs::path& membership, const fs::path& mounts) {
  std::int64_t least = INT_MAX;
  std::ifstream lines(membership);
  for (std::string number, controllers, path;
       getline(lines, number, ':') && getline(lines, controllers, ':') && getline(lines, path);) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // In a container the top of the mount may be its own group, and the path lead nowhere.
    fs::path group = is_version_2 ? mounts : mounts / "cpu";
    least = std::min(least, quota_in(group, is_version_2));
    for (const fs::path& part : fs::path(path).relative_path()) {
      least = std::min(least, quota_in(group /= part, is_version_2));
    }
  }
  return least < INT_MAX ? std::optional<int>(least) : std::nullopt;
}

int usable_cores() {
  int cores = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  if (std::array<cpu_set_t, 8> mask{}; sched_getaffinity(0, sizeof(mask), mask.data()) == 0)
    cores = CPU_COUNT_S(sizeof(mask), mask.data());
  static const auto quota = cgroup_quota("/proc/self/cgroup", "/sys/fs/cgroup");
  cores = std::min(cores, quota.value_or(cores));
#endif
  return std::max(cores, 1);
}

}  // namespace tl::core
