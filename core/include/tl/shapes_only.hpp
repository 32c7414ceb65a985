#pragma once

#include "tl/embedding_only.hpp"

namespace tl {

namespace core {
class Executor;
}

/// While one lives, this thread's ops check their arguments and infer their results, but compute
/// nothing: a new tensor has a shape, a dtype and a device, and no elements. An op whose shape
/// depends on its data fails.
///
/// A tape under it borrows wrapped memory, and does not copy it. It can later give the gradient of
/// an op whose backward pass reads only its inputs, as a formula's does.
class ShapesOnly : detail::Pinned {
 public:
  ShapesOnly();
  ~ShapesOnly();

 private:
  core::Executor* hidden_;
};

}  // namespace tl
