#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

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
