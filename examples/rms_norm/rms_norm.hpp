#pragma once

#include <tl/tensor.hpp>

/// x as `count` rows of `length` floats or doubles, wherever its device keeps them.
template <class T>
struct Rows {
  const T* x;
  const T* weight;
  std::int64_t count;
  std::int64_t length;
};

template <class T>
struct OnGpu {
  /// `scales` gets 1 / sqrt(mean(x^2) + epsilon) for each row.
  static void forward(Rows<T> rows, double epsilon, T* y, double* scales, void* stream);

  /// `weight_terms` is shaped like x, and its columns sum to the weight's gradient.
  static void backward(Rows<T> rows, const double* scales, const T* upstream, T* dx,
                       T* weight_terms, void* stream);
};
