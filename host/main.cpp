#include <csignal>
#include <cstdio>
#include <exception>

#include "commands.hpp"

namespace {

int run(const std::vector<std::string>& arguments) try {
  return tl::host::run_command_line(arguments);
} catch (const std::exception& error) {
  std::fprintf(stderr, "tl-host: %s\n", error.what());
  return 1;
}

}  // namespace

#ifdef _WIN32
int wmain(int argc, wchar_t** argv) {
  std::vector<std::string> arguments;
  for (int i = 1; i < argc; ++i) arguments.push_back(std::filesystem::path(argv[i]).string());
  return run(arguments);
}
#else
int main(int argc, char** argv) {
  // A closed pipe or a file size limit is then an error like any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return run({argv + 1, argv + argc});
}
#endif
