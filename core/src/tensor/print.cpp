#include "tl/print.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iomanip>
#include <ostream>
#include <sstream>

#include "tensor/element_text.hpp"
#include "tl/convert.hpp"

namespace tl {
namespace {

constexpr std::int64_t longest_in_full = 1000;
constexpr std::int64_t edge_items = 3;
constexpr std::size_t line_width = 80;
constexpr std::string_view opening = "tensor(";

template <std::floating_point T>
std::string text_of(T value) {
  if (std::isnan(value)) return "nan";
  std::string text = fmt::format("{}", value);
  return text.find_first_of(".ei") == std::string::npos ? text + ".0" : text;
}

template <HalfElement T>
std::string text_of(T value) {
  const double exact = static_cast<float>(value);
  for (int digits = 1; std::isfinite(exact); ++digits) {
    const std::string text = fmt::format("{:.{}g}", exact, digits);
    double shorter = 0;
    std::from_chars(text.data(), text.data() + text.size(), shorter);
    if (convert_element<T>(shorter).bits == value.bits) return text_of(shorter);
  }
  return text_of(exact);
}

template <std::integral T>
std::string text_of(T value) {
  if constexpr (std::same_as<T, bool>) return value ? "true" : "false";
  return std::to_string(value);
}

template <class T>
std::string text_of(std::complex<T> value) {
  const std::string imaginary = text_of(value.imag());
  return text_of(value.real()) + (imaginary[0] == '-' ? "" : "+") + imaginary + "j";
}

class Printer {
 public:
  explicit Printer(const Tensor& tensor)
      : tensor_(tensor.readable()),
        device_(tensor.device()),
        elides_(tensor.numel() > longest_in_full) {}

  std::string print() {
    if (tensor_.numel() != 0) {
      const auto* first = static_cast<const std::byte*>(tensor_.bytes());
      write(0, first);  // only to find the widest element
      text_ = opening;
      write(0, first);
    } else {
      text_ += "[]";
    }
    if (elides_ || tensor_.numel() == 0) text_ += ", shape=" + to_string(tensor_.shape());
    return fmt::format("{}, dtype={}{})", text_, tensor_.dtype(),
                       device_ == cpu ? "" : ", device=" + to_string(device_));
  }

 private:
  void write(std::int64_t axis, const std::byte* at) {
    if (axis == tensor_.ndim()) {
      const std::string element = core::element_text(at, tensor_.dtype());
      width_ = std::max(width_, element.size());
      text_ += fmt::format("{:>{}}", element, width_);
      return;
    }
    const std::int64_t extent = tensor_.shape(axis);
    const std::int64_t step = tensor_.strides()[axis] * size_of(tensor_.dtype());
    text_ += '[';
    for (std::int64_t i = 0; i < extent; ++i) {
      if (i > 0) separate(axis);
      if (elides_ && i == edge_items && extent > 2 * edge_items) {
        text_ += "...";
        separate(axis);
        i = extent - edge_items;
      }
      write(axis + 1, at + i * step);
    }
    text_ += ']';
  }

  void separate(std::int64_t axis) {
    const auto inner_axes = static_cast<std::size_t>(tensor_.ndim() - axis - 1);
    const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
    if (inner_axes == 0 && column + width_ + 3 <= line_width) {
      text_ += ", ";
      return;
    }
    text_ += ',';
    text_.append(std::max<std::size_t>(inner_axes, 1), '\n').append(opening.size() + axis + 1, ' ');
  }

  Tensor tensor_;
  Device device_;
  bool elides_;
  std::size_t width_ = 0;
  std::string text_{opening};
};

}  // namespace

std::string core::element_text(const void* element, DType dtype) {
  std::string text;
  visit(dtype, [&]<class T> { text = text_of(*static_cast<const T*>(element)); });
  return text;
}

std::string core::index_text(Dims shape, std::int64_t position) {
  Shape index = shape;
  for (std::size_t axis = index.size(); axis-- > 0;) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return fmt::format("[{}]", fmt::join(index, ", "));
}

std::string to_string(const Tensor& tensor) {
  return tensor.defined() ? Printer(tensor).print() : "tensor(undefined)";
}

std::string to_string(const Value& value) {
  const tl_value& raw = value.abi();
  switch (value.type()) {
    case ValueType::boolean:
      return value.as<bool>() ? "true" : "false";
    case ValueType::integer:
      return core::element_text(&raw.as, DType::int64);
    case ValueType::large_integer:
      return core::element_text(&raw.as, DType::uint64);
    case ValueType::real:
      return core::element_text(&raw.as, DType::float64);
    case ValueType::complex:
      return core::element_text(&raw.as, DType::complex128);
    case ValueType::string:
      return (std::ostringstream() << std::quoted(value.as<std::string>())).str();
    case ValueType::integers:
      return fmt::format("[{}]", fmt::join(value.as<Shape>(), ", "));
    case ValueType::reals:
      return fmt::format("[{}]", fmt::join(value.as<std::vector<double>>(), ", "));
    case ValueType::tensor:
      return to_string(value.as<Tensor>());
    default:
      return "none";
  }
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}
std::ostream& operator<<(std::ostream& stream, const Device& device) {
  return stream << to_string(device);
}
std::ostream& operator<<(std::ostream& stream, Dims dims) { return stream << to_string(dims); }
std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << to_string(dtype); }

}  // namespace tl
