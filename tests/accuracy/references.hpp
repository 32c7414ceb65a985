#pragma once

// What each one-input op should give, from the C library in a wider type, and how closely.

#include <string>
#include <vector>

namespace accuracy {

template <class Real>
struct Exact {
  Real value;
  Real slope;
};

struct Interval {
  double low = 1;
  double high = 0;
  bool contains(double x) const { return x >= low && x <= high; }
};

struct Reference {
  std::string op;
  double bound;  ///< in ULP; 0.5 is correct rounding
  Exact<double> (*for_float)(double);
  Exact<long double> (*for_double)(long double);
  // Where the value or the slope crosses zero, the unit is the ULP of 1.
  Interval value_crosses_zero;
  Interval slope_crosses_zero;
  /// Here the change that 4 ULP of input would make is allowed on top.
  Interval ill_conditioned;
};

inline constexpr double slope_bound = 16;
inline constexpr double pow_bound = 4;

const std::vector<Reference>& references();

}  // namespace accuracy
