#pragma once

#include <tl/tensor.hpp>

/// x as `count` rows of `length` floats, wherever its device keeps them.
struct Rows {
  const float* x;
  const float* weight;
  std::int64_t count;
  std::int64_t length;
};

/// `scales` gets 1 / sqrt(mean(x^2) + epsilon) for each row.
void forward_on_gpu(Rows rows, double epsilon, float* y, double* scales, void* stream);

/// `weight_terms` is shaped like x, and its columns sum to the weight's gradient.
void backward_on_gpu(Rows rows, const double* scales, const float* upstream, float* dx,
                     float* weight_terms, void* stream);
