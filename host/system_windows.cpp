#include <fmt/format.h>
#include <process.h>
#include <windows.h>

#include <boost/dll/runtime_symbol_info.hpp>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "system.hpp"
#include "tl/path.hpp"

namespace tl::host {
namespace {

std::wstring widened(const std::string& text) { return path_from_utf8(text).wstring(); }

/// As the C runtime reads it back: backslashes count double only before a quote.
std::string in_quotes(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\"&|<>^()") == std::string::npos) return word;
  std::string text = "\"";
  std::size_t backslashes = 0;
  for (const char c : word) {
    if (c == '"') text.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    text += c;
  }
  return text.append(backslashes, '\\') + '"';
}

}  // namespace

std::filesystem::path this_program() { return boost::dll::program_location(); }

std::string environment_variable(const char* name) {
  const wchar_t* value = _wgetenv(widened(name).c_str());
  return value != nullptr ? std::filesystem::path(value).string() : "";
}

Ending run_again(const std::vector<std::string>& arguments, std::chrono::milliseconds limit) {
  const std::wstring rest = widened(shell_command(arguments));
  const std::intptr_t started =
      _wspawnl(_P_NOWAIT, this_program().c_str(), L"tl-host", rest.c_str(), nullptr);
  if (started == -1)
    throw std::system_error(errno, std::generic_category(), "cannot start tl-host");
  const auto child = reinterpret_cast<HANDLE>(started);
  const bool is_overdue =
      WaitForSingleObject(child, static_cast<DWORD>(limit.count())) == WAIT_TIMEOUT;
  if (is_overdue) TerminateProcess(child, 1);
  WaitForSingleObject(child, INFINITE);
  DWORD status = 0;
  GetExitCodeProcess(child, &status);
  CloseHandle(child);
  return {is_overdue, status == 0 ? "" : fmt::format("exited with status {:#x}", status)};
}

/// Closing the console, or Ctrl-C there, already ends both.
void end_with_parent() {}

void on_crash(void (*report)(const char* fault)) {
  static void (*reporter)(const char*) = nullptr;
  reporter = report;
  std::signal(SIGABRT, [](int) { reporter("Aborted"); });
  SetUnhandledExceptionFilter([](EXCEPTION_POINTERS*) -> LONG {
    reporter("Unhandled exception");
    return EXCEPTION_EXECUTE_HANDLER;
  });
}

std::string shell_command(const std::vector<std::string>& words) {
  std::string command;
  for (const std::string& word : words) command += (command.empty() ? "" : " ") + in_quotes(word);
  return command;
}

}  // namespace tl::host
