#pragma once

// Writing to the tapes that are open on this thread.

#include <atomic>
#include <cstdint>
#include <deque>
#include <span>

#include "invocation.hpp"
#include "other_threads.hpp"
#include "snapshots.hpp"

namespace tl::core {

struct TapeData {
  std::deque<Invocation> records;
  std::vector<std::uint64_t> results;  ///< ids of what branches and loops gave under it
  const Op* impure = nullptr;  ///< one that ran under it, even if it left no record of its own
  UnrecordedWork unrecorded;

  std::atomic_flag is_open;
  // The rest holds only while it is open.
  TapeData* outer = nullptr;
  std::uint64_t serial = 0;
  std::uint64_t outermost_serial = 0;
  Snapshots snapshots;
};

inline bool can_have_gradient(const Tensor& tensor) {
  return tensor.defined() && dtypes::inexact.contains(tensor.dtype());
}

/// 0 for an input that was left out.
std::vector<std::uint64_t> ids_of(std::span<const Tensor> tensors);

/// Records a finished call, keeping only the elements that its gradient reads.
void record_invocation(Invocation&& call);

/// The outputs, of which there is at least one, must be new values.
void record_step(OneOff step, std::span<const Tensor> inputs, std::span<const Tensor> outputs);

/// Records a step that has no derivative, so that a gradient through it fails rather than is zero.
void record_barrier(const char* name, const char* reason, std::span<const Tensor> inputs,
                    std::span<const Tensor> outputs);

void note_impure(const Op& op);

/// Tells the open tapes what another thread computed this value from.
void import_lineage(const Tensor& value);

}  // namespace tl::core
