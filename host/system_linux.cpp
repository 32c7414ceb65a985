#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <boost/algorithm/string/replace.hpp>
#include <boost/dll/runtime_symbol_info.hpp>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <future>
#include <system_error>

#include "system.hpp"

namespace tl::host {

std::filesystem::path this_program() { return boost::dll::program_location(); }

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Ending run_again(const std::vector<std::string>& arguments, std::chrono::milliseconds limit) {
  std::string program = this_program();
  std::vector<char*> list{program.data()};
  for (const std::string& argument : arguments) list.push_back(const_cast<char*>(argument.c_str()));
  list.push_back(nullptr);
  pid_t child = 0;
  if (const int error = posix_spawn(&child, list[0], nullptr, nullptr, list.data(), environ)) {
    throw std::system_error(error, std::generic_category(), "cannot start " + program);
  }
  auto ended = std::async(std::launch::async, [&] {
    int status = 0;
    if (waitpid(child, &status, 0) < 0)
      throw std::system_error(errno, std::generic_category(), "cannot wait");
    return status;
  });
  if (ended.wait_for(limit) == std::future_status::timeout) {
    kill(child, SIGKILL);
    return {.is_overdue = true};
  }
  const int status = ended.get();
  if (WIFSIGNALED(status))
    return {.failure = std::string("was killed: ") + strsignal(WTERMSIG(status))};
  return {.failure =
              status == 0 ? "" : "exited with status " + std::to_string(WEXITSTATUS(status))};
}

void end_with_parent() { prctl(PR_SET_PDEATHSIG, SIGKILL); }

void on_crash(void (*report)(const char* fault)) {
  static void (*reporter)(const char*) = nullptr;
  static std::array<struct sigaction, NSIG> earlier{};  // a sanitizer's, say
  static std::array<const char*, NSIG> names{};         // a handler may not call strsignal
  static std::array<char, 64 << 10> spare_stack;        // for when the main thread's overflows
  reporter = report;
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
  if (stack_t present{}; sigaltstack(nullptr, &present) == 0 && present.ss_flags == SS_DISABLE)
    sigaltstack(&stack, nullptr);
  struct sigaction ours{};
  ours.sa_flags = SA_ONSTACK | SA_SIGINFO;
  ours.sa_sigaction = [](int number, siginfo_t* info, void* /*context*/) {
    // Threads that share a loop crash together, and the first one ends the process.
    static std::atomic<pid_t> first = 0;
    if (pid_t none = 0; first.compare_exchange_strong(none, gettid())) reporter(names[number]);
    while (first != gettid()) pause();
    sigaction(number, &earlier[number], nullptr);
    if (info->si_code <= 0) std::raise(number);  // otherwise the faulty instruction runs again
  };
  for (const int number : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV}) {
    names[number] = strsignal(number);
    sigaction(number, &ours, &earlier[number]);
  }
}

std::string shell_command(const std::vector<std::string>& words) {
  constexpr const char* plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./=";
  std::string command;
  for (const std::string& word : words) {
    if (!command.empty()) command += ' ';
    const bool is_plain = !word.empty() && word.find_first_not_of(plain) == std::string::npos;
    command += is_plain ? word : "'" + boost::replace_all_copy(word, "'", "'\\''") + "'";
  }
  return command;
}

}  // namespace tl::host
