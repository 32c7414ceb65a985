#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "commands.hpp"
#include "system.hpp"
#include "tl/diagnostics.hpp"

namespace tl::host {

void report_crashes() {
  static const ThreadActivity main_thread;
  on_crash([](const char* fault) {
    // A thread that a plugin started works for whatever the main one is waiting on.
    const ThreadActivity own;
    const ThreadActivity& activity = own.plugin().empty() ? main_thread : own;
    std::array<char, 512> line;  // the heap may be damaged
    const auto print = [&](const char* format) {
      const char* end = fmt::format_to_n(line.data(), line.size(), fmt::runtime(format), fault,
                                         activity.plugin(), activity.op())
                            .out;
      return write(STDERR_FILENO, line.data(), end - line.data());
    };
    print(activity.plugin().empty() ? "\ntl-host: crashed outside any plugin: {0}\n"
          : activity.op().empty()   ? "\ntl-host: plugin '{1}' crashed outside any op: {0}\n"
                                    : "\ntl-host: plugin '{1}' crashed in op '{2}': {0}\n");
  });
}

}  // namespace tl::host
