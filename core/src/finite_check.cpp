#include <fmt/format.h>

#include <cmath>
#include <optional>

#include "element_text.hpp"
#include "tl/convert.hpp"
#include "tl/print.hpp"
#include "walk.hpp"
#include "watch.hpp"

namespace tl {
namespace core {
namespace {

struct Cause {
  std::string name;
  Tensor tensor;
};
using Causes = std::vector<Cause>;

std::optional<std::int64_t> first_non_finite(const Tensor& tensor) {
  if (!dtypes::inexact.contains(tensor.dtype())) return std::nullopt;
  const Tensor dense = contiguous(tensor.readable());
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
  std::complex<double> scratch;
  return element_text(Walk(tensor.readable(), shape).read(position, 1, &scratch), tensor.dtype());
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
    if (!tensor.defined() || tensor.handle()->view.data == nullptr) continue;
    causes.push_back(by_element ? name + " = " + element_at(tensor, result.shape(), *position)
                                : name + ": " + summary(tensor));
  }
  throw Error(
      ErrorKind::value,
      fmt::format("{} is {}{}{}", what, element_and_index(result, *position),
                  causes.empty() ? "" : ", from ", fmt::join(causes, by_element ? ", " : "; ")));
}

Causes inputs_of(const Invocation& call) {
  Causes operands;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    operands.push_back({call.input_name(i), call.inputs[i]});
  }
  return operands;
}

bool is_elementwise(const Invocation& call) {
  return call.op != nullptr && call.op->def.form == TL_FORM_ELEMENTWISE;
}

}  // namespace

void check_outputs_finite(const Invocation& call) {
  for (const Tensor& output : call.outputs) {
    check(output, "the result", inputs_of(call), is_elementwise(call));
  }
}

void check_gradient_finite(const Invocation& call, std::size_t input, const Tensor& gradient,
                           const TensorList& upstream) {
  Causes operands = inputs_of(call);
  for (const Tensor& given : upstream) operands.push_back({"upstream", given});
  check(gradient, "the gradient for " + call.input_name(input), operands,
        is_elementwise(call) && gradient.shape() == call.outputs[0].shape());
}

void check_narrowing_finite(const Tensor& result, const Tensor& sum) {
  check(result, "[gradient] a total gradient", {{"its sum in float32", sum}}, true);
}

void check_accumulation_finite(const Invocation& call, std::size_t input, const Tensor& sum,
                               const Tensor& earlier, const Tensor& added) {
  check(sum, "[" + call.name() + "] the total gradient for " + call.input_name(input),
        {{"its other uses", earlier}, {"this use", added}}, true);
}

}  // namespace core

FiniteCheck::FiniteCheck() { ++core::this_thread.finite_checks; }
FiniteCheck::~FiniteCheck() { --core::this_thread.finite_checks; }

}  // namespace tl
