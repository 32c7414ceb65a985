#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <memory>
#include <string>
#include <vector>

#include "../runtime.hpp"
#include "../summation.hpp"
#include "../thread_state.hpp"
#include "step.hpp"

namespace tl::core {

/// Steps of one shape that wait to run as one pass, and sums of their values.
class Group {
 public:
  Group(Runtime& runtime, Accelerator* accelerator, Dims shape, Pass pass);

  /// What its tensors name while they wait for it.
  std::uint64_t serial() const { return serial_; }
  const Runtime& runtime() const { return *runtime_; }
  bool is_empty() const { return added_.empty(); }
  const Accelerator* accelerator() const { return accelerator_; }
  bool is_for(const Runtime& runtime, const Accelerator* accelerator, Dims shape) const;
  /// The tensors that its steps read from outside. They must have elements before it runs.
  const Tensors& inputs() const { return reach_.inputs; }

  /// False, and nothing changes, if the group is full.
  bool add(const std::shared_ptr<const Step>& step, const LoopOperands& outputs);
  /// False if it is full, or if the pass cannot also take the order that this sum needs.
  bool add_sum(const Tensor& target, const Tensor& terms, Summation summation, double divisor,
               const char* name, std::size_t label);

  /// Whether this pass runs some of the other's steps again, and could do all of its work.
  bool can_absorb(const Group& other) const;
  void absorb(Group&& other);

  /// Gives elements to those of its tensors that someone still holds.
  void run();

  /// For the profiler, and for a device's errors.
  std::string name() const;
  std::vector<std::size_t> labels() const;

 private:
  struct Sum {
    Tensor target;
    const Recipe* terms;
    Summation summation;
    double divisor;
    const char* name;
    std::size_t label;
  };
  /// The steps that were added, and those of earlier groups that they need to be run again.
  struct Reach {
    Steps steps;
    Tensors inputs;

    void include(const Step& step);
  };

  void run_pass();
  void run_with_sums(const std::vector<Store>& stores) const;

  boost::intrusive_ptr<Runtime> runtime_;
  Accelerator* accelerator_;
  Shape shape_;
  std::uint64_t serial_;
  std::size_t most_steps_;
  std::vector<std::shared_ptr<const Step>> added_;
  Reach reach_;
  Tensors results_;
  std::vector<Sum> sums_;
};

}  // namespace tl::core
