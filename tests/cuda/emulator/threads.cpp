// A block's threads as fibers. One fiber runs thread after thread until one of them meets a
// barrier, so a kernel that has none costs no switches.

#include <ucontext.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <vector>

#include "emulator.hpp"

uint3 threadIdx;
uint3 blockIdx;
uint3 blockDim;
uint3 gridDim;

namespace emulator {
namespace {

struct Fiber {
  ucontext_t context;
  unsigned thread;
  std::array<char, 64 << 10> stack;
};

struct Block {
  const std::function<void()>* body;
  ucontext_t scheduler;
  std::deque<Fiber> fibers;
  std::vector<Fiber*> waiting;
  Fiber* running;
  unsigned started;
} block;  // NOLINT(bugprone-throwing-static-initialization): only if memory has run out

void run_threads() {
  while (block.started < blockDim.x) {
    threadIdx.x = block.running->thread = block.started++;
    (*block.body)();
  }
}

void resume(Fiber& fiber) {
  block.running = &fiber;
  threadIdx.x = fiber.thread;
  swapcontext(&block.scheduler, &fiber.context);
}

void start(Fiber& fiber) {
  getcontext(&fiber.context);
  fiber.context.uc_stack = {.ss_sp = fiber.stack.data(), .ss_size = fiber.stack.size()};
  fiber.context.uc_link = &block.scheduler;
  makecontext(&fiber.context, run_threads, 0);
  resume(fiber);
}

void run_block() {
  block.started = 0;
  for (std::size_t i = 0; block.started < blockDim.x; ++i) {
    start(i < block.fibers.size() ? block.fibers[i] : block.fibers.emplace_back());
  }
  while (!block.waiting.empty()) {
    if (block.waiting.size() != blockDim.x) {
      std::fputs("emulator: only some of a block's threads reached a barrier\n", stderr);
      std::abort();
    }
    // In the opposite order each time, so that a missing barrier shows whichever way it matters.
    const std::vector<Fiber*> released(block.waiting.rbegin(), block.waiting.rend());
    block.waiting.clear();
    for (Fiber* fiber : released) resume(*fiber);
  }
}

}  // namespace

void run_grid(unsigned blocks, unsigned threads, const std::function<void()>& thread) {
  block.body = &thread;
  blockDim.x = threads;
  gridDim.x = blocks;
  for (blockIdx.x = blocks; blockIdx.x-- > 0;) run_block();
}

void barrier() {
  block.waiting.push_back(block.running);
  swapcontext(&block.running->context, &block.scheduler);
}

}  // namespace emulator
