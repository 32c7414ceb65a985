// An exception must not pass through dlopen. It would leave the loader's lock held, and every other
// thread that loads a library would hang. So it is made to end in std::terminate, where the stack
// is still whole, and from there the loader is resumed as if the initialiser had returned.

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>
#include <ucontext.h>
#include <unwind.h>

#include <atomic>
#include <bit>
#include <exception>

#include "base/thread_state.hpp"
#include "loading/platform.hpp"

namespace tl::core {
namespace {

thread_local constinit std::optional<std::string>* initializer_failure = nullptr;
std::atomic<std::terminate_handler> programs_handler = nullptr;

/// Returns into a frame, with the registers that a call preserves. DWARF numbers them.
void return_to(_Unwind_Context* frame) {
  ucontext_t context;
  getcontext(&context);
  mcontext_t& machine = context.uc_mcontext;
#ifdef __x86_64__
  for (const auto& [slot, number] : {std::pair{REG_RBX, 3},
                                     {REG_RBP, 6},
                                     {REG_R12, 12},
                                     {REG_R13, 13},
                                     {REG_R14, 14},
                                     {REG_R15, 15}}) {
    machine.gregs[slot] = _Unwind_GetGR(frame, number);
  }
  machine.gregs[REG_RSP] = _Unwind_GetCFA(frame);
  machine.gregs[REG_RIP] = _Unwind_GetIP(frame);
#else
  for (int number = 19; number <= 29; ++number) machine.regs[number] = _Unwind_GetGR(frame, number);
  machine.sp = _Unwind_GetCFA(frame);
  machine.pc = _Unwind_GetIP(frame);
#endif
  setcontext(&context);
}

_Unwind_Reason_Code resume_if_loader(_Unwind_Context* frame, void* /*data*/) {
  Dl_info code{};
  dladdr(std::bit_cast<void*>(_Unwind_GetIP(frame)), &code);
  if (std::bit_cast<ElfW(Addr)>(code.dli_fbase) == _r_debug.r_ldbase) {
    abi::__cxa_end_catch();  // std::terminate counts as the exception's handler
    return_to(frame);
  }
  return _URC_NO_REASON;
}

std::string current_message() try {
  if (const std::exception_ptr thrown = std::current_exception()) std::rethrow_exception(thrown);
  return "it gave no message that this host can read";
} catch (const std::exception& error) {
  return error.what();
} catch (...) {
  return "it threw something that is not a std::exception";
}

void on_terminate() {
  if (initializer_failure != nullptr) {
    if (!*initializer_failure) *initializer_failure = current_message();
    _Unwind_Backtrace(resume_if_loader, nullptr);
  }
  programs_handler.load()();
}

/// The pointer hides from the compiler that dlopen is declared not to throw.
[[gnu::noinline]] void open_or_terminate(
    const char* library) noexcept {  // NOLINT(bugprone-exception-escape)
  void* (*volatile const open)(const char*, int) = dlopen;
  open(library, RTLD_NOW);
}

}  // namespace

std::optional<std::string> run_initializers(const char* library) {
  std::optional<std::string> failure;
  const ScopedValue watching(initializer_failure, &failure);
  const std::terminate_handler before = std::set_terminate(on_terminate);
  if (before != on_terminate) programs_handler = before;  // an initialiser may load a plugin too
  open_or_terminate(library);
  // An initialiser may also have set a handler of its own.
  if (std::get_terminate() == on_terminate) std::set_terminate(before);
  return failure;
}

}  // namespace tl::core
