#pragma once

// Writing to the tapes that are open on this thread.

#include <atomic>
#include <cstdint>
#include <deque>
#include <span>

#include "dispatch/call.hpp"
#include "dispatch/other_threads.hpp"
#include "engine/snapshots.hpp"
#include "tl/tape.hpp"

namespace tl::core {

struct TapeData {
  std::deque<Call> records;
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

/// Whether a tape is open, here or on a thread that must hear of this one's calls.
inline bool is_recording() { return this_thread.tape != nullptr || needs_lineage(); }

/// Whether no other thread's tape can have recorded it. This takes no lock, and may wrongly say no.
inline bool is_usable_here(const tl_tensor* tensor) {
  const std::uint64_t serial =
      tensor != nullptr ? static_cast<const Block*>(tensor)->tape_serial.load() : 0;
  return serial == 0 || this_thread.no_grad ||
         (this_thread.tape != nullptr && serial == this_thread.tape->outermost_serial);
}

/// Records a finished call, keeping only the elements that its gradient reads.
void record_call(Call&& call);

/// The outputs, of which there is at least one, must be new values.
void record_custom(CustomRecord record, std::span<const Tensor> inputs,
                   std::span<const Tensor> outputs);

/// Records an operation that has no derivative, so that its gradient is an error and not zero.
void record_barrier(const char* name, const char* reason, std::span<const Tensor> inputs,
                    std::span<const Tensor> outputs);

void note_impure(const Op& op);

/// Tells the open tapes what another thread computed this value from.
void import_lineage(const Tensor& value);

}  // namespace tl::core
