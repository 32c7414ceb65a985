#include "elementwise.hpp"

#include <algorithm>

namespace tl_wgpu {

void map(Shader& shader, const tl::Tensors& outputs, tl::Tensors inputs,
         std::string_view statements) {
  std::vector<const tl_tensor*> operands;
  std::string loads;
  std::string stores;
  for (tl::Tensor& input : inputs) {
    const auto shares_storage = [&](const tl::Tensor& output) {
      return &Backend::buffer_of(output) == &Backend::buffer_of(input);
    };
    if (std::ranges::any_of(outputs, shares_storage)) input = tl::copy_as(input, input.dtype());
    shader.read(fmt::format("in{}", operands.size()), input);
    loads += fmt::format("let x{0} = in{0}(at[{0}]);\n", operands.size());
    operands.push_back(input.handle());
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    shader.write(fmt::format("out{}", i), outputs[i]);
    stores += fmt::format("set_out{0}(at[{1}], y{0});\n", i, operands.size());
    operands.push_back(outputs[i].handle());
  }
  if (outputs[0].numel() == 0) return;
  gpu::Loops loops;
  gpu::lay_out(loops, outputs[0].shape(), operands);
  shader.layout("locate", loops, static_cast<int>(operands.size()));
  shader.add("fn each(i: i32) {{\nlet at = locate(i);\n{}{}\n{}}}", loads, statements, stores);
  shader.run_each(loops.count);
}

void map_element(const tl::Tensor& output, const tl::Tensors& inputs, std::string_view expression) {
  Shader shader(output);
  map(shader, {output}, inputs, fmt::format("let y0 = {};", expression));
}

void copy_triangle(const tl::MutableTensor& target, const tl::Tensor& x, std::int64_t k,
                   bool lower) {
  if (target.numel() == 0) return;
  Shader shader(target);
  shader.number("rows", x.shape(-2));
  shader.number("columns", x.shape(-1));
  shader.number("diagonal", std::clamp(k, -x.shape(-2), x.shape(-1)));
  map(shader, {target}, {x},
      fmt::format("let above = i % columns() - i / columns() % rows();\n"
                  "let y0 = select({}(), x0, above {} diagonal());",
                  type_of(x.dtype()), lower ? "<=" : ">="));
}

}  // namespace tl_wgpu
