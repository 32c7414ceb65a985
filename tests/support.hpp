#pragma once

#include <doctest/doctest.h>

#include <complex>
#include <filesystem>
#include <functional>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "tl/tl.hpp"

namespace test {

using tl::DType;
using tl::ErrorKind;
using tl::Tensor;
using tl::Tensors;
using Numbers = std::vector<double>;
using Complex = std::complex<double>;

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// With the plugins in TL_TEST_PLUGINS, a list of folders, or else the standard ones.
tl::Registry make_registry(const tl::RegistryOptions& options = {});
/// The standard ops, on three threads whatever the machine has.
const tl::Registry& standard();

Tensor floats(const std::vector<float>& values);
Tensor doubles(const Numbers& values);
Tensor doubles(const Numbers& values, tl::Dims shape);
/// Values between `low` and `high`, in both parts if the dtype is complex.
Tensor random_tensor(std::mt19937& random, tl::Dims shape, DType dtype, double low, double high);
/// From -3 to 3, so that sums of their products are exact.
Tensor whole_numbers(std::mt19937& random, tl::Dims shape, DType dtype);
/// A view whose axes lie in any order, and step by 1, 2, -1 or 0, through what `make` gives.
Tensor random_view(std::mt19937& random, tl::Dims shape,
                   const std::function<Tensor(tl::Dims)>& make);
/// 0, 1, 2... as float64.
Tensor counting(const tl::Shape& shape);
Tensor integers(const tl::Shape& values);

/// Calls `visit` with each index, in row-major order.
void for_each_index(tl::Dims shape, const std::function<void(const tl::Shape&)>& visit);
std::int64_t position_of(tl::Dims index, tl::Dims shape);

/// The elements, converted to double.
Numbers values(const Tensor& tensor);
bool same_bits(const Tensor& a, const Tensor& b);

/// The gradient of `function` at `x`, from ones.
Tensor slope(const std::function<Tensor(const Tensor&)>& function, const Tensor& x);
/// An op's gradient for each of its inputs, from ones.
Tensors slopes(const char* op, const Tensors& inputs, const tl::Attributes& attributes = {});

/// Empty if they agree within the relative tolerance. NaN matches NaN.
std::string difference(const Tensor& got, const Numbers& want, double tolerance = 0);
/// Empty if `body` throws an Error of this kind whose message has `text`.
std::string wrong_refusal(const std::function<void()>& body, ErrorKind kind,
                          const std::string& text);

/// Of this process.
std::ptrdiff_t thread_count();

/// With this system's suffix.
std::string library_file(const std::string& name);
std::string read_file(const std::filesystem::path& path);

class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::string read(const std::string& name) const { return read_file(path_ / name); }
  void write(const std::string& name, const std::string& text) const;

 private:
  std::filesystem::path path_;
};

}  // namespace test

#define CHECK_VALUES(...) CHECK_EQ(test::difference(__VA_ARGS__), "")
#define CHECK_REFUSED(kind, text, ...) \
  CHECK_EQ(                            \
      test::wrong_refusal([&] { static_cast<void>(__VA_ARGS__); }, tl::ErrorKind::kind, text), "")
