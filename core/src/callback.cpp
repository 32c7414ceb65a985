#include "callback.hpp"

#include "tl/error.hpp"

namespace tl::core {

std::string& last_error() {
  thread_local std::string message;
  return message;
}

void throw_status(tl_status status) {
  if (last_error().empty())
    fail(ErrorKind::plugin, "failed with status ", status, " and no message");
  const bool known = status >= TL_ERROR_SHAPE && status <= TL_ERROR_NOT_FOUND;
  throw Error(known ? static_cast<ErrorKind>(status) : ErrorKind::plugin, last_error());
}

}  // namespace tl::core
