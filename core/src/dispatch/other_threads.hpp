#pragma once

// A tape records one thread. This keeps it from silently missing what the others do for it.
//
// Using a value that the tape recorded is refused at once. But a weight is known to be a source
// only when its gradient is asked for, and until then any thread may read it. So while a tape of
// `with_tape` is open, the other threads give each result a lineage, and the tape copies those that
// reach it.

#include <atomic>
#include <cstdint>
#include <set>
#include <span>
#include <unordered_map>

#include "dispatch/call.hpp"

namespace tl::core {

/// Returns its serial number, which is above those of all earlier tapes.
std::uint64_t open_tape(bool needs_lineage);
void close_tape(std::uint64_t serial, bool needs_lineage);

/// Refuses inputs that a tape open on another thread recorded: it would miss this call.
void check_inputs_are_local(const Call& call);

/// The open tapes of all threads that need lineages.
extern std::atomic<int> open_tape_count;

inline bool needs_lineage() {
  return open_tape_count.load(std::memory_order_relaxed) > this_thread.open_tapes &&
         !this_thread.no_grad;
}

/// For a finished call.
void note_lineage(const Call& call);

/// What other threads computed on the way to a tape's inputs, while it was open.
class UnrecordedWork {
 public:
  void import(const Tensor& input, std::uint64_t tape_serial);
  /// The ids of the values that were computed from these, each with its source's position.
  std::unordered_map<std::uint64_t, std::size_t> dependents_of(
      std::span<const Tensor> sources) const;

 private:
  std::set<std::pair<std::uint64_t, std::shared_ptr<Lineage>>> imported_;
  std::unordered_multimap<std::uint64_t, std::uint64_t> outputs_by_input_;
};

}  // namespace tl::core
