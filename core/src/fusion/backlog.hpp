#pragma once

// Fusion is lazy: an op gives a tensor that has a shape and a dtype, and waits for its elements.
// Whatever needs those calls `settle`. Only the tensors that are still held by then get memory.

#include <cstddef>
#include <functional>
#include <limits>
#include <list>
#include <optional>
#include <vector>

#include "../snapshots.hpp"
#include "../thread_state.hpp"
#include "group.hpp"
#include "replays.hpp"

namespace tl::core {

/// The steps that one thread has put off. Make them in a stack.
class Backlog {
 public:
  /// A forward one takes the ops that this thread calls; a backward one only what it is given.
  explicit Backlog(Pass pass);
  ~Backlog();
  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;

  /// As `run_loop`, for hollow outputs that are not empty.
  const Step& add(Runtime& runtime, Accelerator* accelerator, const Loop& loop, Dims shape,
                  const LoopOperands& inputs, const LoopOperands& outputs);
  /// The same with one output, which the loop writes in its own dtype, of `model`'s shape and
  /// device.
  Tensor add_like(const Tensor& model, DType dtype, const Loop& loop, const LoopOperands& inputs);
  /// Divides by `divisor` before it rounds. Undefined if it cannot join the terms' pass.
  Tensor add_sum(const char* name, const Tensor& terms, const std::vector<bool>& reduced,
                 Dims shape, double divisor = 1);
  void finish();

  /// Finds the group in any of this thread's backlogs.
  static void run_group(std::uint64_t serial);

  /// Before a registry closes: runs this thread's groups of it, and keeps quiet about any failure.
  static void finish_for(const Runtime& runtime) noexcept;

  Replays replays;
  /// Otherwise only the memory that is wrapped during its life may change.
  bool wrapped_memory_may_change = false;
  /// Goes with each step that is added, for a graph to know its nodes by.
  std::size_t label = std::numeric_limits<std::size_t>::max();
  std::optional<std::size_t> failed_label;
  /// Called with the labels of each group that has run.
  std::function<void(const std::vector<std::size_t>&)> on_pass;

 private:
  using Groups = std::list<Group>;

  Groups::iterator find(std::uint64_t serial);
  Groups::iterator find(const Runtime& runtime, const Accelerator* accelerator, Dims shape);
  bool may_wait_for(const Tensor& input, Groups::iterator group);
  Tensor as_input(const Tensor& tensor, const Group& group);
  void take_forward_work(Group& group);
  void run(Groups::iterator group);
  void finish_quietly(const Runtime* only) noexcept;

  Pass pass_;
  bool is_timed_ = !this_thread.in_kernel;
  std::uint64_t first_id_ = next_id();
  Backlog* outer_ = this_thread.backlog;
  Setting<Backlog*> innermost_{this_thread.backlog, this};
  Setting<Backlog*> taking_ops_;
  Snapshots snapshots_;
  Groups groups_;  // one for each shape, and each may wait for those before it
};

/// Runs whatever the tensor's elements wait for.
inline void settle(const Tensor& tensor) {
  if (!tensor.defined()) return;
  if (const std::uint64_t group = awaited_group(tensor)) Backlog::run_group(group);
}

}  // namespace tl::core
