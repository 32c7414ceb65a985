// What only the emulator can show: the locks and events that threads share, and its own rules.

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <set>
#include <thread>

#include "emulator.hpp"
#include "guest.hpp"

namespace {

using Locks = std::set<const void*>;
thread_local Locks* taken = nullptr;

template <int Which, class Lock>
int note_and_lock(const char* name, Lock* lock) {
  using Function = int (*)(Lock*);
  if (taken != nullptr && lock != emulator::own_mutex()) taken->insert(lock);
  static constinit std::atomic<Function> real = nullptr;  // a guarded static would take a lock
  if (real == nullptr) real = reinterpret_cast<Function>(dlsym(RTLD_NEXT, name));
  return real.load()(lock);
}

}  // namespace

// These take the place of the C library's, for the core and for every plugin.
int pthread_mutex_lock(pthread_mutex_t* lock) noexcept {
  return note_and_lock<0>("pthread_mutex_lock", lock);
}
int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  return note_and_lock<1>("pthread_rwlock_rdlock", lock);
}
int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
  return note_and_lock<2>("pthread_rwlock_wrlock", lock);
}

namespace test {
namespace {

/// Those of its second run, since the first compiles kernels and fills caches.
Locks locks_of(const std::function<void()>& body) {
  body();
  Locks locks;
  taken = &locks;
  body();
  taken = nullptr;
  return locks;
}

TEST_CASE("two threads on two streams take no lock and make no event") {
  const Tensor x = floats({1, 2}).to(device());
  CHECK_FALSE(locks_of([&] { tl::neg(x); }).empty());  // the registry's own cache of buffers

  const int events = emulator::events_made();
  for_each_op(DType::float32, 3, 5, [](const Subject& subject) {
    if (!is_standard(subject)) return;
    std::array<Guest, 2> guests;
    const std::array calls{GuestCall(guests[0], standard(), subject),
                           GuestCall(guests[1], standard(), subject)};
    const std::array values{subject.inputs(), subject.inputs()};
    std::array<Locks, 2> locks;
    {
      for (const int i : {0, 1}) calls[i].upload(values[i]);
      const auto work = [&](int i) { locks[i] = locks_of([&] { calls[i].run(); }); };
      const std::jthread first(work, 0);
      const std::jthread second(work, 1);
    }
    for (const int i : {0, 1}) {
      CHECK(locks[i].empty());
      calls[i].check(subject, values[i]);
    }
  });
  CHECK(emulator::events_made() == events);
}

TEST_CASE("the emulator breaks a capture as a card does") {
  const Guest guest;
  const Guest other;
  const auto survives = [&](const std::function<void()>& call) {
    REQUIRE(cudaStreamBeginCapture(guest.stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
    call();
    cudaGraph_t graph = nullptr;
    return cudaStreamEndCapture(guest.stream, &graph) == cudaSuccess &&
           cudaGraphDestroy(graph) == cudaSuccess;
  };
  int card = 0;
  void* memory = nullptr;
  CHECK(survives([&] { cudaGetDevice(&card); }));
  CHECK_FALSE(survives([&] { cudaStreamGetDevice(guest.stream, &card); }));
  CHECK_FALSE(survives([&] { cudaStreamSynchronize(other.stream); }));
  CHECK_FALSE(survives([&] { cudaMalloc(&memory, 8); }));
  CHECK_FALSE(survives([&] { cudaHostAlloc(&memory, 8, 0); }));
  CHECK_FALSE(survives([&] { cudaFreeAsync(memory, other.stream); }));
  CHECK(survives([&] { CHECK(cudaFreeAsync(memory, guest.stream) != cudaSuccess); }));
  CHECK_FALSE(survives([&] {
    cudaEvent_t event = nullptr;
    cudaEventCreateWithFlags(&event, 0);
    cudaEventRecord(event, other.stream);
    cudaStreamWaitEvent(guest.stream, event, 0);
    cudaEventDestroy(event);
  }));
  CHECK(survives([&] {
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    cudaHostAlloc(&memory, 8, 0);
    cudaThreadExchangeStreamCaptureMode(&mode);
  }));
  cudaFreeHost(memory);
}

}  // namespace
}  // namespace test
