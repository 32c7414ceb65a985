#pragma once

// Two imaginary cards, an sm_80 and an sm_90, behind the few CUDA functions that the plugin calls.
// Work waits in a queue until the next synchronisation, fresh memory is full of rubbish, and an
// access just past an allocation is a crash. It checks the plugin's logic, not NVIDIA's.

#include <cuda_runtime_api.h>

#include <functional>

namespace emulator {

/// Fails unless the stream's card is current on this thread.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);

/// Breaks each graph capture that is in progress, unless this thread's capture mode is relaxed.
/// These are the rules of the global mode, as an H100 applies them.
cudaError_t forbid_during_capture();

/// For tests of what the plugin shares between threads.
int events_made();
const void* own_mutex();

/// Runs `thread` for each thread of each block, in turns that end at barriers.
void run_grid(unsigned blocks, unsigned threads, const std::function<void()>& thread);
void barrier();

}  // namespace emulator

extern uint3 threadIdx;
extern uint3 blockIdx;
extern uint3 blockDim;
extern uint3 gridDim;
