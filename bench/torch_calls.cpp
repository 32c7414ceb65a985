// calls.cpp for libtorch, with snake vectorised by hand. programs.py builds it.

#include <ATen/Parallel.h>
#include <ATen/cpu/vec/functional.h>
#include <torch/autograd.h>
#include <torch/types.h>

#include "calls.hpp"

using Vec = at::vec::Vectorized<float>;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct Snake : torch::autograd::Function<Snake> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x, double alpha) {
    context->save_for_backward({x});
    context->saved_data["alpha"] = alpha;
    at::Tensor y = at::empty_like(x);
    const auto formula = [rate = Vec(alpha)](Vec v) {
      const Vec s = (v * rate).sin();
      return v + s * s / rate;
    };
    at::parallel_for(0, x.numel(), 32768, [&](int64_t begin, int64_t end) {
      at::vec::map(formula, y.data_ptr<float>() + begin, x.data_ptr<float>() + begin, end - begin);
    });
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& upstream) {
    const at::Tensor x = context->get_saved_variables()[0];
    const at::Tensor g = upstream[0].contiguous();
    at::Tensor dx = at::empty_like(x);
    const auto formula = [rate = Vec(2 * context->saved_data["alpha"].toDouble())](Vec v, Vec up) {
      return up * (Vec(1) + (v * rate).sin());
    };
    at::parallel_for(0, x.numel(), 32768, [&](int64_t begin, int64_t end) {
      at::vec::map2(formula, dx.data_ptr<float>() + begin, x.data_ptr<float>() + begin,
                    g.data_ptr<float>() + begin, end - begin);
    });
    return {dx, {}};
  }
};

int main(int /*argc*/, char** argv) {
  at::set_num_threads(std::stoi(argv[1]));
  const auto total = [](const at::Tensor& x) { return x.sum(at::kDouble).item<double>(); };
  const at::Tensor x = torch::arange(8.0) / 8;
  const at::Tensor y = torch::full({8}, 0.75);

  const auto add = [&] { return x + y; };
  report("add", 1000, add, total(add()));

  at::Tensor sum = torch::zeros({8});
  const auto add_into = [&] { at::add_out(sum, x, y); };
  add_into();
  report("prepared", 1000, add_into, total(sum));

  const at::Tensor source = y.clone().requires_grad_();
  const auto chain = [&] {
    at::Tensor h = x;
    for (int i = 0; i < chain_length / 2; ++i) h = at::tanh(h + source);
    return torch::autograd::grad({h}, {source}, {y})[0];
  };
  report("chain", 5, chain, total(chain()));

  const at::Tensor upstream = torch::arange(0x1p20) * 0x1p-17 - 4;
  const at::Tensor many = upstream.clone().requires_grad_();
  const auto snake = [&] {
    return torch::autograd::grad({Snake::apply(many, 2.0)}, {many}, {upstream})[0];
  };
  report("snake", 1, snake, total(snake()));
}
