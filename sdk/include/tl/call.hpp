#pragma once

#include <tl/abi.h>

#include <bit>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <span>
#include <vector>

#include "tl/tensor.hpp"
#include "tl/value.hpp"

namespace tl {

/// An argument of an op, borrowed for the call: a tensor, a plain number, or std::nullopt.
class Operand {
 public:
  Operand(std::nullopt_t /*left_out*/) {}
  template <PlainNumber T>
  Operand(T number) : Operand(Scalar(number).abi()) {}
  Operand(const Value& value) : Operand(value.abi()) {}
  Operand(const Tensor& tensor)
      : type_(tensor.defined() ? TL_VALUE_TENSOR : TL_VALUE_NONE),
        low_(std::bit_cast<std::uint64_t>(tensor.handle())) {}

  void write_to(tl_value& value) const {
    value.type = type_;
    value.count = count_;
    std::memcpy(&value.as.parts[0], &low_, sizeof(low_));
    std::memcpy(&value.as.parts[1], &high_, sizeof(high_));
  }

 private:
  explicit Operand(const tl_value& value) : type_(value.type), count_(value.count) {
    std::memcpy(&low_, &value.as.parts[0], sizeof(low_));
    std::memcpy(&high_, &value.as.parts[1], sizeof(high_));
  }

  // Not a tl_value, whose union compilers copy through memory, with a stall at each copy.
  std::int32_t type_ = TL_VALUE_NONE;
  std::uint32_t count_ = 0;
  std::uint64_t low_ = 0;
  std::uint64_t high_ = 0;
};

/// The arguments of one call: `{x, 2.0}`, or a vector of tensors or values.
class Operands {
 public:
  Operands(std::initializer_list<Operand> list) : Operands(list.begin(), list.end()) {}
  template <class Item>
  Operands(const std::vector<Item>& list) : Operands(list.begin(), list.end()) {}

  std::span<const tl_value> abi() const {
    return {many_.empty() ? few_.data() : many_.data(), count_};
  }

 private:
  template <class Iterator>
    requires std::convertible_to<std::iter_value_t<Iterator>, Operand>
  Operands(Iterator first, Iterator last) : count_(static_cast<std::size_t>(last - first)) {
    if (count_ > few_.size()) many_.resize(count_);
    tl_value* next = many_.empty() ? few_.data() : many_.data();
    for (; first != last; ++first) Operand(*first).write_to(*next++);
  }

  std::array<tl_value, 3> few_{};
  std::vector<tl_value> many_;
  std::size_t count_;
};

namespace detail {

inline void call_into(std::span<tl_tensor*> outputs, const char* op, const Operands& inputs,
                      const Attributes& attributes) {
  const auto operands = inputs.abi();
  const auto tensor = std::find_if(operands.begin(), operands.end(), [](const tl_value& operand) {
    return operand.type == TL_VALUE_TENSOR;
  });
  if (tensor == operands.end()) {
    fail(ErrorKind::argument, "[", op, "] needs a tensor among its inputs, to find the registry");
  }
  const tl_host* host = tensor->as.tensor->host;
  const auto named = to_abi(attributes);
  check(host, host->call(host, op, operands.data(), static_cast<std::int32_t>(operands.size()),
                         named.data(), static_cast<std::int32_t>(named.size()), outputs.data(),
                         static_cast<std::int32_t>(outputs.size())));
}

}  // namespace detail

/// Runs an op in the registry that its inputs belong to.
inline Tensor call(const char* op, const Operands& inputs, const Attributes& attributes = {}) {
  tl_tensor* output = nullptr;
  detail::call_into({&output, 1}, op, inputs, attributes);
  return Tensor::adopt(output);
}

/// The same for an op with `Count` outputs: `auto [values, indices] = tl::call<2>(...)`.
template <std::size_t Count>
std::array<Tensor, Count> call(const char* op, const Operands& inputs,
                               const Attributes& attributes = {}) {
  std::array<tl_tensor*, Count> raw{};
  detail::call_into(raw, op, inputs, attributes);
  std::array<Tensor, Count> outputs;
  std::transform(raw.begin(), raw.end(), outputs.begin(), Tensor::adopt);
  return outputs;
}

}  // namespace tl
