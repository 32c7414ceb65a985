#pragma once

// Making a card current. cudaSetDevice cannot undo itself: to go back to card 0, it would start a
// context there that the program may never have wanted.

#include <cuda.h>

namespace tl_cuda {

/// Starts the card's primary context, which the program's other CUDA code shares.
CUcontext start_context(int card);

/// Returns what to give `leave_context`.
CUcontext enter_context(CUcontext context);
void leave_context(CUcontext context, CUcontext previous) noexcept;

class InContext {
 public:
  explicit InContext(CUcontext context) : context_(context), previous_(enter_context(context)) {}
  ~InContext() { leave_context(context_, previous_); }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;

 private:
  CUcontext context_;
  CUcontext previous_;
};

}  // namespace tl_cuda
