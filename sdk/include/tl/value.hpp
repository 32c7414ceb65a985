#pragma once

#include <tl/abi.h>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tl/scalar.hpp"
#include "tl/tensor.hpp"

namespace tl {

enum class ValueType : std::int32_t {
  none = TL_VALUE_NONE,
  boolean = TL_VALUE_BOOL,
  integer = TL_VALUE_INT,
  large_integer = TL_VALUE_UINT,
  real = TL_VALUE_FLOAT,
  complex = TL_VALUE_COMPLEX,
  string = TL_VALUE_STRING,
  integers = TL_VALUE_INTS,
  reals = TL_VALUE_FLOATS,
  tensor = TL_VALUE_TENSOR,
};

inline std::string_view to_string(ValueType type) {
  constexpr std::array<std::string_view, 10> names{"none",    "bool",   "int",  "uint64", "float",
                                                   "complex", "string", "ints", "floats", "tensor"};
  const auto index = static_cast<std::size_t>(type);
  return index < names.size() ? names[index] : "unknown";
}

/// An attribute's value, or something that an op saves. It owns what it holds.
/// There is no default constructor, so that `{}` is the empty list.
class Value {
 public:
  Value(std::nullopt_t /*none*/) {}
  template <PlainNumber T>
  Value(T number) : raw_(Scalar(number).abi()) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(std::string text) { raw_.as.text = own(TL_VALUE_STRING, std::move(text)); }
  Value(DType dtype) : Value(std::string(to_string(dtype))) {}
  Value(std::initializer_list<std::int64_t> list) : Value(Shape(list)) {}
  Value(Shape list) { raw_.as.integers = own(TL_VALUE_INTS, std::move(list)); }
  Value(std::vector<double> list) { raw_.as.reals = own(TL_VALUE_FLOATS, std::move(list)); }
  Value(Tensor tensor) : tensor_(std::move(tensor)) {
    raw_.type = tensor_.defined() ? TL_VALUE_TENSOR : TL_VALUE_NONE;
    raw_.as.tensor = tensor_.handle();
  }

  static Value from_abi(const tl_value& raw) {
    switch (raw.type) {
      case TL_VALUE_STRING:
        return std::string(raw.as.text, raw.as.text + raw.count);
      case TL_VALUE_INTS:
        return Shape(raw.as.integers, raw.as.integers + raw.count);
      case TL_VALUE_FLOATS:
        return std::vector<double>(raw.as.reals, raw.as.reals + raw.count);
      case TL_VALUE_TENSOR:
        return Tensor::share(raw.as.tensor);
      default:
        Value plain = std::nullopt;
        plain.raw_ = raw;
        return plain;
    }
  }

  /// Valid while this value, or a copy of it, lives.
  const tl_value& abi() const { return raw_; }
  ValueType type() const { return static_cast<ValueType>(raw_.type); }
  bool has_value() const { return type() != ValueType::none; }
  bool is_number() const { return type() >= ValueType::boolean && type() <= ValueType::complex; }

  /// As a bool, an integer or float type, Scalar, std::string, Shape, std::vector<double> or
  /// Tensor.
  template <class T>
  T as() const {
    if constexpr (std::same_as<T, bool>) {
      return expect(ValueType::boolean).as.integer != 0;
    } else if constexpr (std::integral<T>) {
      if (type() == ValueType::large_integer && std::in_range<T>(raw_.as.unsigned_integer)) {
        return static_cast<T>(raw_.as.unsigned_integer);
      }
      const std::int64_t number = expect(ValueType::integer).as.integer;
      if (!std::in_range<T>(number)) fail(ErrorKind::argument, number, " is out of range");
      return static_cast<T>(number);
    } else if constexpr (std::floating_point<T>) {
      if (type() == ValueType::integer) return static_cast<T>(raw_.as.integer);
      if (type() == ValueType::large_integer) return static_cast<T>(raw_.as.unsigned_integer);
      return static_cast<T>(expect(ValueType::real).as.real);
    } else if constexpr (std::same_as<T, std::string>) {
      return T(expect(ValueType::string).as.text, raw_.count);
    } else if constexpr (std::same_as<T, Shape>) {
      return T(expect(ValueType::integers).as.integers, raw_.as.integers + raw_.count);
    } else if constexpr (std::same_as<T, std::vector<double>>) {
      return T(expect(ValueType::reals).as.reals, raw_.as.reals + raw_.count);
    } else if constexpr (std::same_as<T, Scalar>) {
      return Scalar(is_number() ? raw_ : expect(ValueType::real));
    } else {
      expect(ValueType::tensor);
      return tensor_;
    }
  }

 private:
  template <class List>
  const typename List::value_type* own(std::int32_t type, List list) {
    if (!std::in_range<std::uint32_t>(list.size())) fail(ErrorKind::argument, "value is too long");
    const auto kept = std::make_shared<const List>(std::move(list));
    storage_ = kept;
    raw_.type = type;
    raw_.count = static_cast<std::uint32_t>(kept->size());
    return kept->data();
  }

  const tl_value& expect(ValueType wanted) const {
    if (type() != wanted) fail(ErrorKind::argument, "expected ", wanted, ", but got ", type());
    return raw_;
  }

  tl_value raw_{};
  std::shared_ptr<const void> storage_;
  Tensor tensor_;
};

struct NamedValue {
  std::string name;
  Value value;
};

/// `{{"alpha", 2.0}, {"axes", {0, 1}}}`. It may also give an op's inputs by name.
using Attributes = std::vector<NamedValue>;

namespace detail {

inline std::vector<tl_named_value> to_abi(const std::vector<NamedValue>& values) {
  std::vector<tl_named_value> raw;
  raw.reserve(values.size());
  for (const auto& [name, value] : values) raw.push_back({name.c_str(), value.abi()});
  return raw;
}

}  // namespace detail

}  // namespace tl
