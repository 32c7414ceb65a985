#pragma once

#include "support.hpp"

namespace test {

/// Seeded elementwise ops, with sums and views among them, over inputs that broadcast.
struct RandomProgram {
  RandomProgram(unsigned program_seed, DType dtype, int program_length, std::int64_t rows,
                std::int64_t columns);

  /// A few of its values, so that the rest can go.
  Tensors operator()(const Tensors& given) const;

  /// Its results, and then the gradients for the inputs and for the first result.
  Tensors differentiate(const Tensors& given, bool is_fused) const;

  unsigned seed;
  int length;
  DType widest = DType::float64;  ///< that it casts to
  Tensors inputs;
};

/// Empty if the values have the same bits fused and unfused, and the gradients nearly do.
std::string change_from_fusing(const RandomProgram& program, const Tensors& inputs);

}  // namespace test
