#include "support.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

namespace test {

tl::Registry make_registry(const tl::RegistryOptions& options) {
  const char* listed = std::getenv("TL_TEST_PLUGINS");
  if (listed == nullptr) return tl::Registry::with_standard_ops(options);
  tl::Registry registry(options);
  std::istringstream folders(listed);
  for (std::string folder; std::getline(folders, folder, ':');)
    registry.load_plugins(folder, tl::NameClash::keep_first);
  return registry;
}

const tl::Registry& standard() {
  // On a device, buffers of their exact size let an overrun show.
  static const tl::Registry registry = std::getenv("TL_TEST_DEVICE") != nullptr
                                           ? make_registry({.threads = 3, .cache_bytes = 0})
                                           : make_registry({.threads = 3});
  return registry;
}

Tensor floats(const std::vector<float>& values) { return standard().tensor(values); }
Tensor doubles(const Numbers& values) { return standard().tensor(values); }
Tensor doubles(const Numbers& values, tl::Dims shape) { return standard().tensor(values, shape); }

Tensor random_tensor(std::mt19937& random, tl::Dims shape, DType dtype, double low, double high) {
  const tl::MutableTensor source = standard().uninitialized(shape, DType::complex128);
  std::uniform_real_distribution<double> uniform(low, high);
  for (Complex& z : source.mutable_span<Complex>()) {
    z = dtype == DType::boolean ? Complex(static_cast<double>(random() % 2))
                                : Complex{uniform(random), uniform(random)};
  }
  return tl::cast(source, dtype);
}

Tensor whole_numbers(std::mt19937& random, tl::Dims shape, DType dtype) {
  const tl::MutableTensor source = standard().uninitialized(shape, DType::complex128);
  const auto draw = [&] { return static_cast<double>(random() % 7) - 3; };
  for (Complex& z : source.mutable_span<Complex>()) z = {draw(), draw()};
  return tl::cast(
      tl::dtypes::complexes.contains(dtype) ? Tensor(source) : tl::cast(source, DType::int64),
      dtype);
}

Tensor random_view(std::mt19937& random, tl::Dims shape,
                   const std::function<Tensor(tl::Dims)>& make) {
  tl::Shape order = tl::other_axes({}, shape.rank());
  std::shuffle(order.begin(), order.end(), random);
  tl::Shape strides(shape.size());
  std::int64_t size = 1;
  std::int64_t offset = 0;
  for (const std::int64_t axis : order) {
    const std::int64_t step = std::array{1, 1, 1, 2, -1, 0}[random() % 6];
    strides[axis] = step * size;
    if (step < 0) offset += size * (shape[axis] - 1);
    size *= std::max<std::int64_t>(1, std::abs(step) * shape[axis] + (random() % 3 == 0 ? 1 : 0));
  }
  return make({size + 1}).view(shape, strides, offset + 1);
}

Tensor counting(const tl::Shape& shape) {
  Numbers numbers(tl::element_count(shape));
  std::iota(numbers.begin(), numbers.end(), 0);
  return doubles(numbers, shape);
}

Tensor integers(const tl::Shape& values) { return standard().tensor(values); }

void for_each_index(tl::Dims shape, const std::function<void(const tl::Shape&)>& visit) {
  tl::Shape index(shape.size());
  for (std::int64_t left = tl::element_count(shape); left > 0; --left) {
    visit(index);
    for (std::size_t axis = index.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
}

std::int64_t position_of(tl::Dims index, tl::Dims shape) {
  std::int64_t position = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    position = position * shape[axis] + index[axis];
  return position;
}

Numbers values(const Tensor& tensor) {
  const tl::NoGrad unrecorded;
  return tl::copy_as(tensor.readable(), DType::float64).to_vector<double>();
}

bool same_bits(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape() &&
         std::memcmp(a.readable().contiguous().bytes(), b.readable().contiguous().bytes(),
                     a.numel() * size_of(a.dtype())) == 0;
}

Tensor slope(const std::function<Tensor(const Tensor&)>& function, const Tensor& x) {
  const auto [y, tape] = tl::with_tape([&] { return function(x); });
  return tape.gradient(y, {x})[0];
}

Tensors slopes(const char* op, const Tensors& inputs, const tl::Attributes& attributes) {
  const auto [y, tape] = tl::with_tape([&] { return tl::call(op, inputs, attributes); });
  return tape.gradient(y, inputs);
}

std::string difference(const Tensor& got, const Numbers& want, double tolerance) {
  const auto agree = [&](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) ||
           (std::isfinite(b) && std::abs(a - b) <= tolerance * std::abs(b));
  };
  const Numbers elements = values(got);
  if (std::equal(elements.begin(), elements.end(), want.begin(), want.end(), agree)) return "";
  return fmt::format("got {}, expected {}", got, doubles(want));
}

std::string wrong_refusal(const std::function<void()>& body, ErrorKind kind,
                          const std::string& text) try {
  body();
  return "it was not refused";
} catch (const tl::Error& error) {
  const std::string message = error.what();
  if (error.kind() == kind && message.find(text) != std::string::npos) return "";
  return fmt::format("kind {}: {}", static_cast<int>(error.kind()), message);
}

std::ptrdiff_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

std::string library_file(const std::string& name) { return name + TL_LIBRARY_SUFFIX; }

std::string read_file(const std::filesystem::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

TemporaryFolder::TemporaryFolder()
    : path_(std::filesystem::temp_directory_path() /
            tl::path_from_utf8(fmt::format("tl tëst ж {:x}", std::random_device()()))) {
  std::filesystem::create_directory(path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void TemporaryFolder::write(const std::string& name, const std::string& text) const {
  std::ofstream(path_ / name, std::ios::binary) << text;
}

}  // namespace test
