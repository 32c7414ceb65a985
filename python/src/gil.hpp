#pragma once

// Letting go of the GIL, and taking it back.

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <memory>

namespace tlops {

/// Once it is exiting, Python before 3.14 unwinds any other thread that wants the GIL, which aborts
/// in C++ frames. So such a thread waits here for the end of the process, as it does from 3.14.
template <class Body>
auto unless_exiting(const Body& body) {
  try {
    return body();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

class ReleasedGil {
 public:
  ReleasedGil() = default;
  ~ReleasedGil() {
    unless_exiting([&] { PyEval_RestoreThread(thread_); });
  }
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

template <class Body>
auto without_gil(const Body& body) {
  const ReleasedGil released;
  return body();
}

template <class Body>
auto with_gil(const Body& body) {
  PyGILState_STATE state = unless_exiting(PyGILState_Ensure);
  const auto release = [](PyGILState_STATE* before) { PyGILState_Release(*before); };
  const std::unique_ptr<PyGILState_STATE, decltype(release)> held(&state);
  return unless_exiting(body);
}

}  // namespace tlops
