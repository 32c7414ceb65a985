#include "dispatch/other_threads.hpp"

#include <deque>
#include <map>
#include <mutex>

#include "dispatch/recording.hpp"

namespace tl::core {

/// What one value was computed from. It matters only to the tapes that were open at the time.
struct Lineage : detail::Pinned {
  struct Input {
    std::uint64_t id;
    std::shared_ptr<Lineage> lineage;
  };

  Lineage(std::uint64_t now, const ThreadState* maker) : time(now), thread(maker) {}

  /// In a loop, since a long chain would overflow the stack.
  ~Lineage() {  // NOLINT(bugprone-exception-escape)
    using List = SmallVector<std::shared_ptr<Lineage>, 8>;
    thread_local constinit List* outermost = nullptr;
    List own;
    const ScopedValue draining(outermost, outermost != nullptr ? outermost : &own);
    for (Input& input : inputs) {
      if (input.lineage) outermost->push_back(std::move(input.lineage));
    }
    while (!own.empty()) {
      const std::shared_ptr<Lineage> next = std::move(own.back());
      own.pop_back();
    }
  }

  const std::uint64_t time;  ///< the serial number of the latest tape to have opened
  const ThreadState* const thread;
  SmallVector<Input, 2> inputs;
};

std::atomic<int> open_tape_count = 0;

namespace {

struct OpenTapes {
  std::mutex mutex;  // also for the inputs of a lineage that other threads can reach
  std::atomic<std::uint64_t> newest = 0;
  std::atomic<std::uint64_t> oldest = 1;
  std::map<std::uint64_t, const ThreadState*> threads;
  /// The lineages that hold one of an earlier time. Each is cut once no open tape needs it, or a
  /// value that is updated for ever would keep its whole history.
  std::deque<std::pair<std::uint64_t, std::weak_ptr<Lineage>>> links_to_the_past;
};

OpenTapes& open_tapes() {
  static auto* const tapes = new OpenTapes;  // other threads may outlive the static objects
  return *tapes;
}

}  // namespace

std::uint64_t open_tape(bool needs_lineage) {
  OpenTapes& open = open_tapes();
  const std::lock_guard lock(open.mutex);
  open.threads.emplace(++open.newest, &this_thread);
  if (needs_lineage) {
    ++open_tape_count;
    ++this_thread.open_tapes;
  }
  return open.newest;
}

void close_tape(std::uint64_t serial, bool needs_lineage) {
  OpenTapes& open = open_tapes();
  const std::lock_guard lock(open.mutex);
  open.threads.erase(serial);
  if (needs_lineage) {
    --open_tape_count;
    --this_thread.open_tapes;
  }
  open.oldest = open.threads.empty() ? open.newest + 1 : open.threads.begin()->first;
  for (auto& links = open.links_to_the_past; !links.empty() && links.front().first < open.oldest;
       links.pop_front()) {
    if (const auto lineage = links.front().second.lock()) lineage->inputs.clear();
  }
}

void check_inputs_are_local(const Call& call) {
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const Tensor& input = call.inputs[i];
    if (is_usable_here(input.handle()) || call.gradient_of(i) == InputGradient::stopped) continue;
    const std::lock_guard lock(open_tapes().mutex);
    const auto open = open_tapes().threads.find(block(input).tape_serial);
    if (open == open_tapes().threads.end()) {
      block(input).tape_serial.store(0, std::memory_order_relaxed);
    } else if (open->second != &this_thread) {
      fail(ErrorKind::gradient, call.input_name(i), " was recorded by a tape that is still open ",
           "on another thread, and would miss this op; run it there, or under no_grad");
    }
  }
}

void note_lineage(const Call& call) {
  if (std::ranges::none_of(call.outputs, can_have_gradient)) return;
  OpenTapes& open = open_tapes();
  // An op's outputs are new, but several threads may copy into the parts of one tensor.
  std::unique_lock lock(open.mutex, std::defer_lock);
  if (call.op == nullptr) lock.lock();

  auto made = std::make_shared<Lineage>(open.newest, &this_thread);
  bool links_to_the_past = false;
  const auto add_input = [&](const Tensor& input) {
    const std::shared_ptr<Lineage>& earlier = block(input).lineage;
    const bool matters = earlier && earlier->time >= open.oldest;
    made->inputs.push_back({input.id(), matters ? earlier : nullptr});
    links_to_the_past = links_to_the_past || (matters && earlier->time != made->time);
  };
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (can_have_gradient(call.inputs[i]) && call.gradient_of(i) != InputGradient::stopped)
      add_input(call.inputs[i]);
  }
  for (const Tensor& output : call.outputs) {
    if (block(output).lineage) add_input(output);
  }
  for (const Tensor& output : call.outputs) block(output).lineage = made;
  if (!links_to_the_past) return;
  if (!lock) lock.lock();
  open.links_to_the_past.emplace_back(made->time, made);
}

void UnrecordedWork::import(const Tensor& input, std::uint64_t tape_serial) {
  const auto matters = [&](const std::shared_ptr<Lineage>& lineage) {
    return lineage && lineage->time >= tape_serial;
  };
  if (!matters(block(input).lineage) || block(input).lineage->thread == &this_thread) return;
  const std::lock_guard lock(open_tapes().mutex);
  for (std::vector<Lineage::Input> left{{input.id(), block(input).lineage}}; !left.empty();) {
    const auto [id, lineage] = std::move(left.back());
    left.pop_back();
    if (!matters(lineage) || !imported_.emplace(id, lineage).second) continue;
    for (const Lineage::Input& earlier : lineage->inputs) {
      outputs_by_input_.emplace(earlier.id, id);
      left.push_back(earlier);
    }
  }
}

std::unordered_map<std::uint64_t, std::size_t> UnrecordedWork::dependents_of(
    std::span<const Tensor> sources) const {
  std::unordered_map<std::uint64_t, std::size_t> dependents;
  for (std::size_t i = 0; i < sources.size() && !outputs_by_input_.empty(); ++i) {
    for (std::vector left{sources[i].id()}; !left.empty();) {
      auto [edge, end] = outputs_by_input_.equal_range(left.back());
      for (left.pop_back(); edge != end; ++edge) {
        if (dependents.emplace(edge->second, i).second) left.push_back(edge->second);
      }
    }
  }
  return dependents;
}

}  // namespace tl::core
