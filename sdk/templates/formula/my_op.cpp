#include <tl/formula.hpp>

// tl derives the vector code, the derivative and the GPU kernels from this one function.
struct Formula {
  static constexpr tl::OpInfo info{"my_op", "x sigmoid(beta x)"};
  double beta = 1.0;
  static constexpr auto attributes = tl::attributes<&Formula::beta>("beta");

  auto operator()(auto x) const { return x * sigmoid(beta * x); }
};

TL_PLUGIN("my_op", "0.1.0", Formula)
