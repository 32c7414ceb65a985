#pragma once

// Calling a plugin, whose failures come back as a status and a message left on this thread.

#include <tl/abi.h>

#include <string>

#include "base/thread_state.hpp"

namespace tl::core {

/// Empty unless a call has failed since this thread last called a plugin.
const char* last_error();
void set_last_error(const char* message);

/// A device, or a kernel for another plugin's op, and the plugin that has it.
template <class Def>
struct Provided : Def {
  std::string plugin;
};

[[noreturn]] void throw_status(tl_status status);

template <class Callback, class... Arguments>
void call_plugin(Callback callback, Arguments... arguments) {
  this_thread.has_error = false;
  if (const tl_status status = callback(arguments...); status != TL_OK) throw_status(status);
}

}  // namespace tl::core
