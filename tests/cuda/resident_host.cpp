// tl-host for thousands of short runs, which would otherwise spend their time starting CUDA.
//
//     tl-resident-host serve WORKERS    listens on the socket that TL_RESIDENT_SOCKET names
//     tl-resident-host ARGUMENT...      has a worker run them, with a new registry
//
// Paths must be absolute, and only the status and the error come back.

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "commands.hpp"

namespace {

template <class Result>
Result checked(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

std::string receive(int connection) {
  std::string message(1 << 16, '\0');
  message.resize(checked(recv(connection, message.data(), message.size(), 0)));
  return message;
}

/// A request is its arguments, each with its zero. The answer is a status byte, and the error.
[[noreturn]] void work(int listener) {
  checked(prctl(PR_SET_PDEATHSIG, SIGKILL));
  for (;;) {
    const int connection = checked(accept(listener, nullptr, nullptr));
    std::string request = receive(connection);
    std::vector<std::string> arguments;
    for (std::size_t at = 0; at < request.size(); at = request.find('\0', at) + 1)
      arguments.emplace_back(&request[at]);
    std::string answer;
    try {
      answer = static_cast<char>(tl::host::run_command_line(arguments));
    } catch (const std::exception& error) {
      answer = std::string("\1tl-host: ") + error.what() + "\n";
    }
    send(connection, answer.data(), answer.size(), MSG_NOSIGNAL);
    close(connection);
    // After a kernel has crashed, CUDA fails every later call of the process.
    if (answer.find("CUDA failed") != std::string::npos) _exit(1);
  }
}

[[noreturn]] void serve(int listener, int workers) {
  checked(listen(listener, SOMAXCONN));
  for (int running = 0;; ++running) {
    if (running >= workers) checked(wait(nullptr));
    if (checked(fork()) == 0) work(listener);
  }
}

int ask(int connection, int argc, char** argv) {
  std::string request;
  for (int i = 1; i < argc; ++i) request.append(argv[i], std::strlen(argv[i]) + 1);
  checked(send(connection, request.data(), request.size(), 0));
  const std::string answer = receive(connection);
  if (answer.empty()) throw std::runtime_error("the worker crashed");
  std::fputs(answer.c_str() + 1, stderr);
  return answer[0];
}

}  // namespace

int main(int argc, char** argv) try {
  const char* path = std::getenv("TL_RESIDENT_SOCKET");
  if (path == nullptr) throw std::runtime_error("TL_RESIDENT_SOCKET is not set");
  sockaddr_un address{.sun_family = AF_UNIX};
  std::snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  const int endpoint = checked(socket(AF_UNIX, SOCK_SEQPACKET, 0));
  if (argc == 3 && argv[1] == std::string_view("serve")) {
    checked(bind(endpoint, generic, sizeof(address)));
    serve(endpoint, std::stoi(argv[2]));
  }
  checked(connect(endpoint, generic, sizeof(address)));
  return ask(endpoint, argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "tl-resident-host: %s\n", error.what());
  return 3;  // which no refusal has
}
