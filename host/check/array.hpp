#pragma once

#include <complex>
#include <string>
#include <vector>

#include "tl/registry.hpp"

namespace tl::host::checks {

using Number = std::complex<double>;

/// A tensor's elements, copied out of the reach of any op or registry.
struct Array {
  std::string name;
  DType dtype;
  Shape shape;
  std::vector<std::byte> bytes;

  static Array of(std::string name, const Tensor& tensor);
  /// Converted as by `cast`.
  static Array of(std::string name, DType dtype, Shape shape, const std::vector<Number>& numbers);

  std::vector<Number> numbers() const;
  bool is_finite() const;
  /// "x[1, 0]"
  std::string element_name(std::size_t position) const;
  std::string element_text(std::size_t position) const;

  /// As a scalar, the element at `position` once this is broadcast to `whole`.
  Array element_at(Dims whole, std::size_t position) const;

  Tensor in(const Registry& registry) const;
  /// With its axes stored in reverse, one of them backwards, and gaps between its elements.
  Tensor scattered_in(const Registry& registry) const;
};

using Arrays = std::vector<Array>;

enum class Match : std::uint8_t {
  exact,
  close,  ///< as sums in another order are, or another library's functions
};

/// The median magnitude of the finite numbers, or 0 if there is none.
double median_size(const std::vector<Number>& numbers);

/// The first element that differs, in words. Empty if none does.
std::string first_difference(const Arrays& got, const Arrays& want, Match match);

}  // namespace tl::host::checks
