#pragma once

// The operations that programs are made of. abi.h numbers them.

#include <tl/abi.h>

#include <cstdint>

#include "tl/dtype.hpp"

namespace tl::core {

struct Primitive {
  enum class Result : std::uint8_t {
    same,         ///< exact, in its operands' dtype
    approximate,  ///< in that dtype, but two correct implementations may round it differently
    boolean,
    real,  ///< float64 for a complex operand
    complex,
  };

  DType result_dtype(DType operands) const;

  std::int32_t number;
  const char* name;
  int arity;
  DTypes dtypes;  ///< of its operands, which share one; but the first of `select` is a bool
  Result result;
  /// The reference implementation, on one element of each operand.
  tl_constant (*evaluate)(const tl_constant* operands, DType dtype, DType result_dtype);
};

/// Refuses a number that is unknown, or that is one of the instructions input, constant and cast.
const Primitive& primitive_numbered(std::int32_t number);

}  // namespace tl::core
