#include <csignal>
#include <cstdio>
#include <exception>

#include "commands.hpp"

int main(int argc, char** argv) try {
#ifdef SIGPIPE
  // A closed pipe or a file size limit is then an error like any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
#endif
  return tl::host::run_command_line(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "tl-host: %s\n", error.what());
  return 1;
}
