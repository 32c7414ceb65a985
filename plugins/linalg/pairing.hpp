#pragma once

// A product's axes, read from its shapes and attributes. Device plugins read them this way too.

#include <string>
#include <tl/op_context.hpp>

#include "labels.hpp"

namespace linalg {

/// Which axes of two operands meet, and how.
struct Pairing {
  Labels
      labels;  ///< the result's axes are labelled 0, 1, 2..., and summed axes with higher numbers
  std::size_t batch_rank;
  std::array<bool, 2> conjugated{};
};

inline Pairing pair_as_matmul(tl::Dims a, tl::Dims b) {
  const auto refuse = [&](tl::ErrorKind kind, const char* reason) {
    tl::fail(kind, reason, ": a is ", a, ", b is ", b);
  };
  if (a.empty() || b.empty()) refuse(tl::ErrorKind::rank, "an operand has rank 0; use mul");
  if (a.back() != b[std::max(b.rank() - 2, 0)]) refuse(tl::ErrorKind::shape, "inner sizes differ");

  const std::int64_t batch_rank = std::max({a.rank(), b.rank(), 2}) - 2;
  Pairing pairing{.batch_rank = static_cast<std::size_t>(batch_rank)};
  auto& [of_a, of_b, of_result] = pairing.labels;
  for (std::int64_t label = 0; label < batch_rank; ++label) {
    const std::int64_t in_a = label - batch_rank + a.rank() - 2;
    const std::int64_t in_b = label - batch_rank + b.rank() - 2;
    const bool differ = in_a >= 0 && in_b >= 0 && a[in_a] != b[in_b];
    if (differ && a[in_a] != 1 && b[in_b] != 1)
      refuse(tl::ErrorKind::shape, "batch shapes do not broadcast");
    if (in_a >= 0) of_a.push_back(differ && a[in_a] == 1 ? unlabelled : label);
    if (in_b >= 0) of_b.push_back(differ && b[in_b] == 1 ? unlabelled : label);
  }
  std::int64_t next = batch_rank;
  const std::int64_t summed = batch_rank + 2;
  if (a.rank() > 1) of_a.push_back(next++);
  of_a.push_back(summed);
  of_b.push_back(summed);
  if (b.rank() > 1) of_b.push_back(next++);
  of_result = tl::other_axes({}, next);
  return pairing;
}

inline tl::Shape resolve_paired(tl::Dims axes, tl::Dims shape, const char* side) try {
  return tl::resolve_axis_list(axes, shape.rank());
} catch (const tl::Error& error) {
  tl::fail(error.kind(), side, "_batch and ", side, "_contracting together: ", error.what());
}

inline std::size_t append_pairs(std::array<tl::Shape, 2>& paired, const std::string& role,
                                const tl::OpContext& context) {
  const auto lhs = context.attribute<tl::Shape>("lhs_" + role);
  const auto rhs = context.attribute<tl::Shape>("rhs_" + role);
  if (lhs.size() != rhs.size()) {
    tl::fail(tl::ErrorKind::axis, "lhs_", role, " and rhs_", role,
             " differ in length: ", tl::Dims(lhs), " and ", tl::Dims(rhs));
  }
  paired[left].insert(paired[left].end(), lhs.begin(), lhs.end());
  paired[right].insert(paired[right].end(), rhs.begin(), rhs.end());
  return lhs.size();
}

inline Pairing pair_as_dot_general(tl::Dims a, tl::Dims b, const tl::OpContext& context) {
  std::array<tl::Shape, 2> paired;  // the batch axes, and then the summed ones
  const std::size_t batch_rank = append_pairs(paired, "batch", context);
  append_pairs(paired, "contracting", context);
  paired = {resolve_paired(paired[left], a, "lhs"), resolve_paired(paired[right], b, "rhs")};

  Pairing pairing{{tl::Shape(a.size()), tl::Shape(b.size())},
                  batch_rank,
                  {context.attribute<bool>("conj_lhs"), context.attribute<bool>("conj_rhs")}};
  auto next = static_cast<std::int64_t>(batch_rank);
  for (const Side side : {left, right}) {
    tl::Shape& labels = pairing.labels[side];
    for (const std::int64_t axis : tl::other_axes(paired[side], std::ssize(labels)))
      labels[axis] = next++;
  }
  pairing.labels[result] = tl::other_axes({}, next);
  for (std::size_t i = 0; i < paired[left].size(); ++i) {
    const std::int64_t in_a = paired[left][i];
    const std::int64_t in_b = paired[right][i];
    if (a[in_a] != b[in_b]) {
      tl::fail(tl::ErrorKind::shape, "paired axes differ in extent: axis ", in_a,
               " of lhs, which is ", a, ", and axis ", in_b, " of rhs, which is ", b);
    }
    pairing.labels[left][in_a] = pairing.labels[right][in_b] =
        i < batch_rank ? static_cast<std::int64_t>(i) : next++;
  }
  return pairing;
}

inline Contraction contraction_of(const tl::Tensors& in, const Pairing& pairing) {
  Contraction contraction{.operands = {in[0], in[1]}, .conjugated = pairing.conjugated};
  const auto loop_of = [&](std::int64_t label) {
    Loop loop{1, {}};
    for (const Side side : {left, right}) {
      const std::int64_t axis = axis_with(pairing.labels[side], label);
      if (axis < 0) continue;
      loop.extent = in[side].shape()[axis];
      loop.stride[side] = in[side].strides()[axis];
    }
    return loop;
  };
  for (const std::int64_t label : pairing.labels[result]) {
    Loops& group = std::cmp_less(label, pairing.batch_rank)      ? contraction.batch
                   : axis_with(pairing.labels[left], label) >= 0 ? contraction.rows
                                                                 : contraction.columns;
    group.push_back(loop_of(label));
  }
  for (const std::int64_t label : pairing.labels[left]) {
    if (label >= std::ssize(pairing.labels[result])) contraction.depth.push_back(loop_of(label));
  }
  return contraction;
}

}  // namespace linalg
