#pragma once

#include <map>
#include <set>

#include "cases.hpp"
#include "subjects.hpp"
#include "trial.hpp"

namespace tl::host::checks {

/// Looks for state that one call of an op leaves behind for the next.
class SecondCalls {
 public:
  SecondCalls(const Registry& registry, const FreshRun& run_afresh)
      : registry_(registry), run_afresh_(run_afresh) {}

  /// Makes the case's earlier call, on other numbers.
  void run_earlier(const Trial& trial, const Case& current) const;
  /// What shows that `results` depend on that call, in words. Empty if nothing does.
  std::string compare(const Trial& trial, const Case& current, std::size_t number,
                      const Arrays& inputs, const Arrays& results);

 private:
  const Registry& registry_;
  const FreshRun& run_afresh_;
  /// The attributes for which a process was started, by how they differ from the earlier call.
  std::map<std::pair<DType, std::string>, std::set<std::string>> tried_;
};

}  // namespace tl::host::checks
