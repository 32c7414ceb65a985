#include "callback.hpp"

#include <pthread.h>

#include "tl/error.hpp"

namespace tl::core {

constinit thread_local bool has_last_error = false;

namespace {

// Not a thread_local, whose memory MinGW frees before it runs the destructor.
std::string& last_message() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    if (pthread_key_create(&made,
                           [](void* message) { delete static_cast<std::string*>(message); }) != 0)
      throw std::bad_alloc();
    return made;
  }();
  if (void* message = pthread_getspecific(key)) return *static_cast<std::string*>(message);
  auto* message = new std::string;
  pthread_setspecific(key, message);
  return *message;
}

}  // namespace

const char* last_error() { return has_last_error ? last_message().c_str() : ""; }

void set_last_error(const char* message) {
  last_message() = message;
  has_last_error = true;
}

void throw_status(tl_status status) {
  if (*last_error() == '\0')
    fail(ErrorKind::plugin, "failed with status ", status, " and no message");
  const bool known = status >= TL_ERROR_SHAPE && status <= TL_ERROR_NOT_FOUND;
  throw Error(known ? static_cast<ErrorKind>(status) : ErrorKind::plugin, last_error());
}

}  // namespace tl::core
