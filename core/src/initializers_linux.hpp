#pragma once

#include <optional>
#include <string>

namespace tl::core {

/// Loads a library for good, if it can be. Returns the message of the first exception that left a
/// static initialiser of it, or of a library that it needs. For one thread at a time.
std::optional<std::string> run_initializers(const char* library);

}  // namespace tl::core
