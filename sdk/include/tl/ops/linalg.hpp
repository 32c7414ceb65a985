#pragma once

#include "tl/call.hpp"

namespace tl {

inline Tensor matmul(const Tensor& a, const Tensor& b) { return call("linalg.matmul", {a, b}); }
inline Tensor bmm(const Tensor& a, const Tensor& b) { return call("linalg.bmm", {a, b}); }

/// Lists of axes, paired by position. The result has the batch axes, then the rest of the left
/// operand's, then the rest of the right's.
struct DotGeneralConfig {
  Shape lhs_contracting{};
  Shape rhs_contracting{};
  Shape lhs_batch{};
  Shape rhs_batch{};
  bool conj_lhs = false;
  bool conj_rhs = false;
};

inline Tensor dot_general(const Tensor& lhs, const Tensor& rhs, const DotGeneralConfig& config) {
  return call("linalg.dot_general", {lhs, rhs},
              {{"lhs_contracting", config.lhs_contracting},
               {"rhs_contracting", config.rhs_contracting},
               {"lhs_batch", config.lhs_batch},
               {"rhs_batch", config.rhs_batch},
               {"conj_lhs", config.conj_lhs},
               {"conj_rhs", config.conj_rhs}});
}

}  // namespace tl
