#include <fmt/format.h>

#include <cmath>
#include <optional>

#include "dispatch/finite_check.hpp"
#include "tensor/element_text.hpp"
#include "tensor/strided_elements.hpp"
#include "tl/convert.hpp"
#include "tl/print.hpp"

namespace tl {
namespace core {
namespace {

using Causes = std::vector<std::pair<std::string, Tensor>>;  // operands, with their names

std::optional<std::int64_t> first_non_finite(const Tensor& tensor) {
  if (!dtypes::inexact.contains(tensor.dtype())) return std::nullopt;
  const Tensor dense = tensor.readable().contiguous();
  std::int64_t position = 0;
  visit<dtypes::inexact>(tensor.dtype(), [&]<class T> {
    const auto elements = dense.span<T>();
    const auto is_finite = [](T element) {
      const auto z = convert_element<std::complex<double>>(element);
      return std::isfinite(z.real()) && std::isfinite(z.imag());
    };
    position = std::find_if_not(elements.begin(), elements.end(), is_finite) - elements.begin();
  });
  return position < tensor.numel() ? std::optional(position) : std::nullopt;
}

std::string element_at(const Tensor& tensor, Dims shape, std::int64_t position) {
  return element_text(StridedElements(block(tensor.readable()), shape).at(position),
                      tensor.dtype());
}

/// "nan at [1, 0]"
std::string element_and_index(const Tensor& tensor, std::int64_t position) {
  std::string element = element_at(tensor, tensor.shape(), position);
  return tensor.ndim() == 0 ? element : element + " at " + index_text(tensor.shape(), position);
}

std::string summary(const Tensor& operand) {
  const auto bad = first_non_finite(operand);
  return fmt::format("{} {}, {}", operand.dtype(), operand.shape(),
                     bad ? "with " + element_and_index(operand, *bad) : "all finite");
}

/// With `by_element`, each operand broadcasts to the result, and its matching element is shown.
void check(const Tensor& result, const std::string& what, const Causes& operands, bool by_element) {
  const auto position = first_non_finite(result);
  if (!position) return;
  std::vector<std::string> causes;
  for (const auto& [name, tensor] : operands) {
    if (!tensor.defined() || block(tensor).state != State::materialized) continue;
    causes.push_back(by_element ? name + " = " + element_at(tensor, result.shape(), *position)
                                : name + ": " + summary(tensor));
  }
  fail(ErrorKind::value, what, " is ", element_and_index(result, *position),
       causes.empty() ? "" : ", from ",
       fmt::to_string(fmt::join(causes, by_element ? ", " : "; ")));
}

Causes inputs_of(const Call& call) {
  Causes operands;
  for (const Tensor& input : call.inputs)
    operands.emplace_back(call.input_name(operands.size()), input);
  return operands;
}

}  // namespace

void check_outputs_finite(const Call& call) {
  for (const Tensor& output : call.outputs) {
    check(output, "the result", inputs_of(call), call.is_elementwise());
  }
}

void check_gradient_finite(const Call& call, std::size_t input, const Tensor& gradient,
                           const TensorList& upstream) {
  Causes operands = inputs_of(call);
  for (const Tensor& given : upstream) operands.emplace_back("upstream", given);
  check(gradient, "the gradient for " + call.input_name(input), operands,
        call.is_elementwise() && gradient.shape() == call.outputs[0].shape());
}

void check_narrowing_finite(const Tensor& result, const Tensor& sum) {
  check(result, "[gradient] a total gradient", {{"its sum in float32", sum}}, true);
}

void check_accumulation_finite(const Call& call, std::size_t input, const Tensor& sum,
                               const Tensor& earlier, const Tensor& added) {
  check(sum, "[" + call.name() + "] the total gradient for " + call.input_name(input),
        {{"its other uses", earlier}, {"this use", added}}, true);
}

}  // namespace core

FiniteCheck::FiniteCheck() { ++core::this_thread.finite_checks; }
FiniteCheck::~FiniteCheck() { --core::this_thread.finite_checks; }

}  // namespace tl
