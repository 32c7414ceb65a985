#pragma once

// Fusion is lazy: an op gives a pending tensor, which has a shape and a dtype. Whatever needs its
// elements calls `materialize`. Only the tensors that are still held by then get memory.

#include <cstddef>
#include <limits>
#include <list>
#include <optional>
#include <vector>

#include "engine/snapshots.hpp"
#include "fusion/group.hpp"
#include "fusion/recomputation.hpp"
#include "tl/fuse.hpp"

namespace tl::core {

/// The executor that defers: it gathers one thread's launches into groups. Queues nest like scopes.
class LazyQueue final : public Executor {
 public:
  /// A forward queue takes the ops that this thread calls. A backward one is given its work.
  explicit LazyQueue(Pass pass);
  ~LazyQueue();

  Tensor allocate(Place place, Dims shape, DType dtype) override;
  void submit(const Launch& launch) override;
  void submit_sum(const Tensor& target, const Tensor& terms) override;
  /// Adds a sum to the pass that computes its terms, or returns false if it cannot. The target is a
  /// meta tensor, and the sum is divided by `divisor` before it is rounded.
  bool join_sum(const char* name, const Tensor& target, const Tensor& terms,
                std::vector<bool> reduced, double divisor);
  void finish();

  /// Finds the group in any of this thread's queues, and runs it.
  static void run_group(std::uint64_t serial);
  /// Runs this thread's groups of a registry that is about to close, and ignores any failure.
  static void finish_for(const Host& host) noexcept;

  Executor& eager = current_executor();  ///< runs the groups
  Recomputation recomputation{eager};
  /// Otherwise only the memory that is wrapped during the queue's life may change.
  bool wrapped_memory_may_change = false;
  /// These three are for Fusion's labels.
  std::size_t label = std::numeric_limits<std::size_t>::max();
  std::optional<std::size_t> failed_label;
  Fusion::PassObserver on_pass;

 private:
  using Groups = std::list<Group>;

  Groups::iterator find(std::uint64_t serial);
  Groups::iterator find(Place place, Dims shape);
  bool may_stay_pending(const Tensor& input, Groups::iterator group);
  Tensor as_input(const Tensor& tensor, const Group& group);
  void take_forward_work(Group& group);
  void run(Groups::iterator group);
  void finish_quietly(const Host* only) noexcept;

  Pass pass_;
  bool is_timed_ = !this_thread.in_kernel;
  std::uint64_t first_id_ = next_id();
  LazyQueue* outer_;
  ScopedValue<LazyQueue*> taking_ops_;
  Snapshots snapshots_;
  Groups groups_;  // one for each shape, and each may wait for those before it
};

}  // namespace tl::core
