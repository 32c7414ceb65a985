#pragma once

#include <tl/abi.h>

#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace tl {

enum class ErrorKind : tl_status {
  shape = TL_ERROR_SHAPE,
  rank = TL_ERROR_RANK,
  axis = TL_ERROR_AXIS,
  dtype = TL_ERROR_DTYPE,
  arity = TL_ERROR_ARITY,
  argument = TL_ERROR_ARGUMENT,
  device = TL_ERROR_DEVICE,
  plugin = TL_ERROR_PLUGIN,
  gradient = TL_ERROR_GRADIENT,
  memory = TL_ERROR_MEMORY,
  value = TL_ERROR_VALUE,
  file = TL_ERROR_FILE,
  not_found = TL_ERROR_NOT_FOUND,
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

namespace detail {

template <class Part>
void append(std::string& text, const Part& part) {
  if constexpr (std::is_arithmetic_v<Part>) {
    text += std::to_string(part);
  } else if constexpr (requires { text += part; }) {
    text += part;
  } else {
    text += to_string(part);
  }
}

/// Turns a failed host call into an exception.
inline void check(const tl_host* host, tl_status status) {
  if (status != TL_OK) throw Error(static_cast<ErrorKind>(status), host->last_error(host));
}

/// Turns an exception into a status, so that none crosses the ABI.
template <class Body>
tl_status guard(const tl_host* host, const Body& body) noexcept {
  try {
    body();
    return TL_OK;
  } catch (const Error& error) {
    return host->fail(host, static_cast<tl_status>(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return host->fail(host, TL_ERROR_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return host->fail(host, TL_ERROR_PLUGIN, error.what());
  } catch (...) {
    return host->fail(host, TL_ERROR_PLUGIN, "threw something that is not a std::exception");
  }
}

}  // namespace detail

/// Throws an Error whose message joins the parts: text, numbers, dtypes and shapes.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind, const Parts&... parts) {
  std::string message;
  (detail::append(message, parts), ...);
  throw Error(kind, message);
}

}  // namespace tl
