#pragma once

// The gradient of a product is another product of the same axes, with their roles exchanged.

#include <algorithm>
#include <array>
#include <tl/ops/linalg.hpp>

#include "contraction.hpp"

namespace linalg {

/// For each side, a label for each axis, as in an einsum. Each label is on two sides or all three.
using Labels = std::array<tl::Shape, 3>;
/// The label of an axis of extent 1 that is broadcast, and so takes no part.
inline constexpr std::int64_t unlabelled = -1;

inline std::int64_t axis_with(const tl::Shape& labels, std::int64_t label) {
  const auto found = std::find(labels.begin(), labels.end(), label);
  return found == labels.end() ? -1 : found - labels.begin();
}

struct Factor {
  Factor(const tl::Tensor& x, const tl::Shape& all_labels, bool conjugate) : conjugated(conjugate) {
    tl::Shape axes = tl::other_axes({}, x.ndim());
    std::erase_if(axes, [&](std::int64_t axis) { return all_labels[axis] == unlabelled; });
    tensor = tl::permuted_view(x, axes);
    labels = tl::pick_axes(all_labels, axes);
  }

  tl::Tensor tensor;
  tl::Shape labels;
  bool conjugated;
};

/// The product that has the wanted labels and shape, summed over the other labels.
inline tl::Tensor einsum(const Factor& a, const Factor& b, const tl::Shape& wanted,
                         tl::Dims shape) {
  // With the last axis coming from the right, the result is usually contiguous.
  if (!wanted.empty() && axis_with(a.labels, wanted.back()) >= 0 &&
      axis_with(b.labels, wanted.back()) < 0) {
    return einsum(b, a, wanted, shape);
  }
  tl::DotGeneralConfig config{.conj_lhs = a.conjugated, .conj_rhs = b.conjugated};
  tl::Shape made;
  for (std::int64_t axis = 0; axis < std::ssize(a.labels); ++axis) {
    const std::int64_t partner = axis_with(b.labels, a.labels[axis]);
    if (partner < 0) continue;
    const bool is_batch = axis_with(wanted, a.labels[axis]) >= 0;
    (is_batch ? config.lhs_batch : config.lhs_contracting).push_back(axis);
    (is_batch ? config.rhs_batch : config.rhs_contracting).push_back(partner);
    if (is_batch) made.push_back(a.labels[axis]);
  }
  for (const auto& [own, other] : {std::tie(a.labels, b.labels), std::tie(b.labels, a.labels)}) {
    for (const std::int64_t label : own) {
      if (axis_with(other, label) < 0) made.push_back(label);
    }
  }
  const tl::Tensor product = tl::dot_general(a.tensor, b.tensor, config);
  tl::Shape strides;
  for (const std::int64_t label : wanted) {
    strides.push_back(label == unlabelled ? 0 : product.strides()[axis_with(made, label)]);
  }
  return product.view(shape, strides);
}

}  // namespace linalg
