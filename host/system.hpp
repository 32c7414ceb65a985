#pragma once

// What tl-host needs of the operating system. All text is UTF-8.

#include <filesystem>
#include <string>
#include <vector>

namespace tl::host {

inline constexpr char path_list_separator =
    std::filesystem::path::preferred_separator == '/' ? ':' : ';';

std::filesystem::path this_program();
/// Empty if it is not set.
std::string environment_variable(const char* name);

/// Runs this program again, with no shell, and waits. Says how it ended, unless that was well.
std::string run_again(const std::vector<std::string>& arguments);

/// For a person to paste into this system's shell.
std::string shell_command(const std::vector<std::string>& words);

}  // namespace tl::host
