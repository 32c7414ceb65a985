#pragma once

// What tl-host needs of the operating system. All text is UTF-8.

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

namespace tl::host {

inline constexpr char path_list_separator =
    std::filesystem::path::preferred_separator == '/' ? ':' : ';';

std::filesystem::path this_program();
/// Empty if it is not set.
std::string environment_variable(const char* name);

struct Ending {
  bool is_overdue = false;  ///< and so was killed
  std::string failure{};    ///< how else it ended, unless that was well
};

/// Runs this program again, with no shell, and waits.
Ending run_again(const std::vector<std::string>& arguments, std::chrono::milliseconds limit);
/// For that child, so that it does not outlive a parent that is killed.
void end_with_parent();

/// Has `report` called as the process crashes, on that thread, with the system's name for the
/// fault.
void on_crash(void (*report)(const char* fault));

/// For a person to paste into this system's shell.
std::string shell_command(const std::vector<std::string>& words);

}  // namespace tl::host
