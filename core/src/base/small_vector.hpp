#pragma once

#include <boost/container/small_vector.hpp>
#include <span>

namespace tl::core {

/// Holds up to N items with no allocation. Boost's own does not convert to a span.
template <class T, std::size_t N>
// NOLINTNEXTLINE(bugprone-exception-escape): moving one never allocates
struct SmallVector : boost::container::small_vector<T, N> {
  using boost::container::small_vector<T, N>::small_vector;
  operator std::span<T>() { return {this->data(), this->size()}; }
  operator std::span<const T>() const { return {this->data(), this->size()}; }
};

}  // namespace tl::core
