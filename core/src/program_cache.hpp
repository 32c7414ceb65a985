#pragma once

// The elementwise engine off the CPU: it traces a loop once, and hands the device the program.

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "elementwise.hpp"
#include "program.hpp"
#include "tl/value.hpp"

namespace tl::core {

class Accelerator;

class ProgramCache {
 public:
  /// As `run_loop`. An input on the CPU is one number, which the device gets as a constant.
  void run(const Accelerator& accelerator, const Loop& loop, const LoopOperands& inputs,
           const LoopOperands& outputs);

 private:
  struct Entry {
    Program program;
    std::uint64_t id;
    std::vector<Value> attributes;
  };

  /// For each operand, how it is stored and how the loop takes it.
  using Operands = std::array<std::uint16_t, 2 * max_loop_operands>;
  using Key = std::tuple<std::uintptr_t, const void*, DType, Operands>;

  std::shared_ptr<const Entry> find(const Loop& loop, const LoopOperands& inputs,
                                    const LoopOperands& outputs);

  std::mutex mutex_;
  std::map<Key, std::shared_ptr<const Entry>> entries_;  // each for its latest attributes
  std::map<std::string, std::uint64_t> ids_;
};

}  // namespace tl::core
