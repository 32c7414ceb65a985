#pragma once

#include <string_view>
#include <tl/tensor.hpp>

#include "shader.hpp"

namespace tl_wgpu {

/// Runs statements that compute y0, y1... of the outputs from x0, x1... of the inputs, at the
/// position `i`. The inputs broadcast to the outputs' shape, and all have any strides.
void map(Shader& shader, const tl::Tensors& outputs, tl::Tensors inputs,
         std::string_view statements);

/// The same for one output and one expression.
void map_element(const tl::Tensor& output, const tl::Tensors& inputs, std::string_view expression);

/// Contiguous x, with zeros above its k-th diagonal or below it.
void copy_triangle(const tl::MutableTensor& target, const tl::Tensor& x, std::int64_t k,
                   bool lower);

}  // namespace tl_wgpu
