#pragma once

// Calling a plugin, whose failures come back as a status and a message left on this thread.

#include <tl/abi.h>

#include <string>

namespace tl::core {

std::string& last_error();
[[noreturn]] void throw_status(tl_status status);

template <class Callback, class... Arguments>
void call_plugin(Callback callback, Arguments... arguments) {
  last_error().clear();
  if (const tl_status status = callback(arguments...); status != TL_OK) throw_status(status);
}

}  // namespace tl::core
