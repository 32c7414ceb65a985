#include "base/callback.hpp"

#include "base/per_thread.hpp"
#include "tl/error.hpp"

namespace tl::core {

constinit thread_local ThreadState this_thread;

const char* last_error() { return this_thread.has_error ? per_thread<std::string>().c_str() : ""; }

void set_last_error(const char* message) {
  per_thread<std::string>() = message;
  this_thread.has_error = true;
}

void throw_status(tl_status status) {
  if (*last_error() == '\0')
    fail(ErrorKind::plugin, "failed with status ", status, " and no message");
  const bool known = status >= TL_ERROR_SHAPE && status <= TL_ERROR_NOT_FOUND;
  throw Error(known ? static_cast<ErrorKind>(status) : ErrorKind::plugin, last_error());
}

}  // namespace tl::core
