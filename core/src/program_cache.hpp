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

void launch(const Accelerator& accelerator, const Program& program, std::uint64_t id,
            const char* name, std::span<const tl_constant> constants,
            std::span<tl_tensor* const> inputs, std::span<tl_tensor* const> outputs);

class ProgramCache {
 public:
  struct Entry {
    Program program;
    std::uint64_t id;
    std::vector<Value> attributes;
  };

  /// As `run_loop`. An input on the CPU is one number, which the device gets as a constant.
  void run(const Accelerator& accelerator, const Loop& loop, const LoopOperands& inputs,
           const LoopOperands& outputs);

  /// It reads only the operands' dtypes and devices.
  std::shared_ptr<const Entry> find(const Loop& loop, const LoopOperands& inputs,
                                    const LoopOperands& outputs);
  /// For a program that is made of those from `find`.
  std::uint64_t id_of(const std::string& name, const Program& program);

 private:
  /// For each operand, how it is stored and how the loop takes it.
  using Operands = std::array<std::uint16_t, 2 * max_loop_operands>;
  using Key = std::tuple<std::uintptr_t, const void*, DType, Operands>;

  std::mutex mutex_;
  std::map<Key, std::shared_ptr<const Entry>> entries_;  // each for its latest attributes
  std::map<std::string, std::uint64_t> ids_;
};

}  // namespace tl::core
