#pragma once

#include <string>
#include <tl/tensor.hpp>
#include <vector>

#include "../gpu/reduction.hpp"
#include "../reduce/plan.hpp"

namespace tl_wgpu {

using gpu::Reduction;

/// Expressions in WGSL. reducers.wgsl has their parts.
struct Reducer {
  std::string term;    ///< the State of the inputs' elements x0, x1..., which are at `position`
  std::string join;    ///< the State of `a` and `b`
  std::string finish;  ///< the result's element for `state`, which joins `term_count()` terms
};

/// The inputs broadcast to the first, which is not empty. The order of operations is fixed by its
/// shape. The target is contiguous.
void reduce_with(const Reducer& reducer, const tl::Tensor& target, const tl::Tensors& inputs,
                 const std::vector<bool>& reduced);

void reduce_axes(Reduction how, const tl::MutableTensor& target, const tl::Tensor& x,
                 const std::vector<bool>& reduced);

void write_prod_gradient(const tl::MutableTensor& gradient, const tl::Tensor& x,
                         const tl::Tensor& upstream, const reduce::Plan& axes);

}  // namespace tl_wgpu
