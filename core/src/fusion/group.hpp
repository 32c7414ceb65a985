#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/executor.hpp"
#include "engine/summation.hpp"
#include "fusion/deferred_loop.hpp"

namespace tl::core {

/// Loops of one shape that wait to run as one pass, and sums of their outputs.
class Group {
 public:
  struct Sum {
    Tensor target;
    LoopOperand terms;
    Summation summation;
    double divisor;
    const char* name;
    std::size_t label;
  };

  Group(Place place, Dims shape, Pass pass);

  std::uint64_t serial() const { return serial_; }
  Place place() const { return place_; }
  bool is_for(Place place, Dims shape) const { return place == place_ && shape == shape_; }
  bool is_empty() const { return added_.empty(); }
  /// The tensors that its loops read from outside. They must have elements before it runs.
  const Tensors& inputs() const { return inputs_; }

  /// Takes in the inputs of the loop that is added next. If the group is too full for them, it
  /// returns false and nothing changes.
  bool make_room_for(const TensorList& inputs);
  /// Makes the outputs pending.
  void add(const std::shared_ptr<const DeferredLoop>& loop, const LoopOperands& outputs);
  /// False if the group is full, or if the pass cannot also take the order that this sum needs.
  bool add_sum(Sum sum);

  /// Whether this pass runs some of the other's loops again, and could do all of its work.
  bool can_absorb(const Group& other) const;
  void absorb(Group&& other);

  /// Gives elements to those of its tensors that someone still holds.
  void run(Executor& executor);

  /// For the profiler, and for a device's errors.
  std::string name() const;
  std::vector<std::size_t> labels() const;

 private:
  void include(const TensorList& inputs);
  void include(const DeferredLoop& loop);
  void run_with_sums(Executor& executor, std::span<const Launch> launches) const;

  boost::intrusive_ptr<Host> registry_;
  Place place_;
  Shape shape_;
  std::uint64_t serial_ = next_id();
  std::size_t most_loops_;
  std::vector<std::shared_ptr<const DeferredLoop>> added_;
  /// The added loops and the recipes that they read, each after the loops whose outputs it reads.
  std::vector<const DeferredLoop*> to_run_;
  Tensors inputs_;
  Tensors results_;
  std::vector<Sum> sums_;
};

}  // namespace tl::core
