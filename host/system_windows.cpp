#include <fmt/format.h>
#include <process.h>

#include <boost/dll/runtime_symbol_info.hpp>
#include <cstdlib>
#include <system_error>

#include "system.hpp"

namespace tl::host {
namespace {

std::wstring widened(const std::string& text) { return std::filesystem::path(text).wstring(); }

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

std::string run_again(const std::vector<std::string>& arguments) {
  const std::wstring rest = widened(shell_command(arguments));
  const std::intptr_t status =
      _wspawnl(_P_WAIT, this_program().c_str(), L"tl-host", rest.c_str(), nullptr);
  if (status == -1) throw std::system_error(errno, std::generic_category(), "cannot start tl-host");
  return status == 0 ? "" : fmt::format("exited with status {:#x}", static_cast<unsigned>(status));
}

std::string shell_command(const std::vector<std::string>& words) {
  std::string command;
  for (const std::string& word : words) command += (command.empty() ? "" : " ") + in_quotes(word);
  return command;
}

}  // namespace tl::host
