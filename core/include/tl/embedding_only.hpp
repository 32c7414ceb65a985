#pragma once

// A plugin links nothing of tl, so one that called into the core would only fail to load.
// Linking tl::core defines this macro.
#ifndef TL_STANDARD_PLUGINS
#error This header is for programs that link tl::core. A plugin cannot use the registry, tapes, \
tl::fuse, tl::split or control flow. It can call any op through <tl/ops.hpp>, such as tl::slice.
#endif

namespace tl::detail {

/// The base of a class that can be neither copied nor moved, such as a scope.
struct Pinned {
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
};

}  // namespace tl::detail
