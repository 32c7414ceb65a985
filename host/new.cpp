#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>

#include "commands.hpp"
#include "language/lexer.hpp"
#include "system.hpp"
#include "templates.hpp"
#include "tl/files.hpp"

namespace tl::host {
namespace {

namespace fs = std::filesystem;

constexpr const char* placeholder = "my_op";

void require_usable(const std::string& name) {
  if (!is_name(name) || name.size() > 100) {
    fail(ErrorKind::argument, "'", name,
         "' cannot name a plugin; use up to 100 letters, digits and ",
         "underscores, and start with no digit");
  }
  constexpr std::array taken_by_cmake{"all",        "clean",         "cmake_check_build_system",
                                      "depend",     "edit_cache",    "help",
                                      "install",    "package",       "plugins",
                                      "preinstall", "rebuild_cache", "test"};
  Registry standard({.log_level = LogLevel::off});
  SearchPath().load_into(standard);
  const auto plugins = standard.plugins();
  if (std::find(taken_by_cmake.begin(), taken_by_cmake.end(), name) != taken_by_cmake.end() ||
      standard.contains(name) || std::any_of(plugins.begin(), plugins.end(), [&](auto& plugin) {
        return plugin.description.name == name;
      })) {
    fail(ErrorKind::argument, "the name '", name,
         "' is taken, by an op, a plugin or CMake; choose another");
  }
}

}  // namespace

void new_project(const fs::path& folder, const std::string& kind) {
  const fs::path whole = fs::absolute(folder).lexically_normal();
  const std::string name = (whole.has_filename() ? whole : whole.parent_path()).filename().string();
  require_usable(name);
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    fail(ErrorKind::file, folder.string(), " already exists; choose another name, or empty it");
  }
  fs::create_directories(folder);
  const auto named = [&](std::string_view text) {
    return boost::replace_all_copy(std::string(text), placeholder, name);
  };
  for (const auto& [path, text] : project_templates()) {
    const fs::path source(path);
    if (source.parent_path() == kind || source.parent_path() == "common")
      save_text(folder / named(source.filename().string()), named(text));
  }
  const std::string prefix = this_program().parent_path().parent_path().string();
  fmt::print("Wrote the project {}. To build and check it:\n\n", name);
  for (const std::vector<std::string>& command : std::initializer_list<std::vector<std::string>>{
           {"cd", folder.string()},
           {"cmake", "-S", ".", "-B", "build", "-D", "CMAKE_PREFIX_PATH=" + prefix},
           {"cmake", "--build", "build"},
           {this_program().string(), "check", "build/plugins"}}) {
    fmt::print("  {}\n", shell_command(command));
  }
}

}  // namespace tl::host
