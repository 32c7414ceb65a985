#include "../../core/src/base/cores.hpp"

#include "support.hpp"

namespace test {
namespace {

struct Cgroups : TemporaryFolder {
  void set(const std::string& group, const std::string& file, const std::string& text) const {
    std::filesystem::create_directories(path() / group);
    write(group + "/" + file, text);
  }

  int quota(const std::string& membership) const {
    write("membership", membership);
    return tl::core::cgroup_quota(path() / "membership", path()).value_or(0);
  }
};

TEST_CASE_FIXTURE(Cgroups, "the quota of a version 2 cgroup is the least on its path, rounded up") {
  CHECK(quota("0::/jobs/mine\n") == 0);
  set("jobs/mine", "cpu.max", "max 100000\n");
  CHECK(quota("0::/jobs/mine\n") == 0);
  set("jobs", "cpu.max", "250000 100000\n");
  CHECK(quota("0::/jobs/mine\n") == 3);
  set("jobs/mine", "cpu.max", "5000 100000\n");
  CHECK(quota("0::/jobs/mine\n") == 1);
  CHECK(quota("0::/other\n") == 0);
}

TEST_CASE_FIXTURE(Cgroups, "a container with version 1 has its own group at the top") {
  const std::string membership = "4:cpuset:/\n3:cpu,cpuacct:/docker/abc\n0::/\n";
  set("cpu", "cpu.cfs_period_us", "100000\n");
  set("cpu", "cpu.cfs_quota_us", "-1\n");
  CHECK(quota(membership) == 0);
  set("cpu", "cpu.cfs_quota_us", "400000\n");
  CHECK(quota(membership) == 4);
  CHECK(quota("4:cpuset:/\n") == 0);
}

}  // namespace
}  // namespace test
