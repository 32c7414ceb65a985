#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "references.hpp"
#include "tl/registry.hpp"

namespace accuracy {

/// The largest error seen, in ULP, and where. Correct rounding counts as 0.5.
struct Worst {
  double error = 0.5;
  double at = 0;

  void note(Worst other) {
    if (other.error > error) *this = other;
  }
};

struct Errors {
  Worst value;
  Worst slope;
};

/// One registry for each instruction set that this processor runs, so that they share the cost of
/// the reference values.
class Meter {
 public:
  Meter();
  /// With one registry, whose ops run on that device.
  Meter(tl::Registry registry, std::string device);

  const std::vector<tl::Registry>& registries() const { return registries_; }

  /// Each raises `errors`, which has one entry for each registry.
  template <class T>
  void measure(const Reference& reference, const std::vector<T>& inputs,
               std::vector<Errors>& errors) const;
  template <class T>
  void measure_pow(std::size_t count, std::mt19937_64& random, std::vector<Errors>& errors) const;

 private:
  std::vector<tl::Registry> registries_;
  std::string device_ = "cpu";
};

/// Special values, any bit pattern, and above all the magnitudes where functions bend.
template <class T>
std::vector<T> sample(std::size_t count, std::mt19937_64& random);

}  // namespace accuracy
