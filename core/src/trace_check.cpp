#include "trace_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "conversion.hpp"
#include "element_text.hpp"
#include "program_estimate.hpp"

namespace tl::core {
namespace {

using Number = std::complex<double>;
using Elements = std::vector<tl_constant>;

/// No two inputs get the same, and none is a round number, where a kink is likely to be.
constexpr std::array samples{0.731,  -1.37, 2.19, -0.293, 5.83,  1.13, -3.61,
                             0.0817, 12.7,  -8.9, 3.47,   -2.53, 1.71};
constexpr unsigned noisy_runs = 4;

tl_constant sample_for(std::size_t round, std::size_t input, DType dtype) {
  const auto at = [&](std::size_t step) {
    return samples[(round + (input + 1) * step) % samples.size()];
  };
  if (dtype == DType::boolean) return element_from((round >> input % 3 & 1) != 0, dtype);
  if (dtypes::integers.contains(dtype))
    return element_from(static_cast<std::int64_t>(3 * at(5)), dtype);
  return element_from(Number(at(5), at(3)), dtype);
}

Elements run_on_cpu(Runtime& runtime, const Loop& loop, LoopOperands inputs, LoopOperands outputs,
                    const Elements& given) {
  std::array<MutableTensor, 2 * max_loop_operands> elements;
  auto make = [&, next = elements.begin()](LoopOperand& operand) mutable {
    *next = allocate(runtime, nullptr, {}, operand.tensor->dtype());
    operand.tensor = &*next;
    return next++->mutable_bytes();
  };
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].tensor == nullptr) continue;
    void* element = make(inputs[i]);
    std::memcpy(element, &given[i], size_of(inputs[i].tensor->dtype()));
  }
  for (LoopOperand& output : outputs) {
    if (output.tensor != nullptr) make(output);
  }
  run_loop(runtime, nullptr, loop, {}, inputs, outputs);

  Elements results;
  for (const auto& [tensor, dtype] : outputs) {
    if (tensor != nullptr)
      std::memcpy(&results.emplace_back(), tensor->bytes(), size_of(tensor->dtype()));
  }
  return results;
}

/// Generous, since a trace may take another way to the same function. `estimates` has the plain
/// one first, and then the noisy ones.
bool is_plainly_wrong(const tl_constant& want, const Elements& estimates, DType dtype) {
  const auto equals_want = [&](const tl_constant& other) {
    return std::memcmp(&other, &want, sizeof(want)) == 0;
  };
  if (std::any_of(estimates.begin(), estimates.end(), equals_want)) return false;
  if (!dtypes::inexact.contains(dtype)) return true;

  const auto expected = element_as<Number>(want, dtype);
  const auto plain = element_as<Number>(estimates[0], dtype);
  double spread = 0;
  for (const tl_constant& other : estimates)
    spread += std::abs(element_as<Number>(other, dtype) - plain);
  const bool is_finite = std::isfinite(std::abs(expected));
  if (!std::isfinite(spread))
    return is_finite && !std::isfinite(std::abs(plain)) && std::abs(expected) < 1e4;
  if (!is_finite) return std::abs(plain) < 1e4;  // nearer the limit, either may overflow first
  const double closeness = dtypes::halves.contains(dtype) ? 2e-2 : 1e-3;
  return std::abs(plain - expected) > closeness * std::abs(expected) + 16 * spread + 1e-6;
}

/// Empty if the two agree, or if either refuses these inputs.
std::string difference_in(std::size_t round, Runtime& runtime, const Program& program,
                          const Loop& loop, const LoopOperands& inputs,
                          const LoopOperands& outputs) try {
  Elements given;
  std::vector<std::string> shown;
  for (const auto& [tensor, dtype] : inputs) {
    given.push_back(tensor != nullptr ? sample_for(round, given.size(), tensor->dtype())
                                      : tl_constant{});
    if (tensor != nullptr) shown.push_back(element_text(&given.back(), tensor->dtype()));
  }
  const Elements want = run_on_cpu(runtime, loop, inputs, outputs, given);
  std::vector<Elements> estimates(want.size());
  for (unsigned noise = 0; noise <= noisy_runs; ++noise) {
    for (std::size_t i = 0; const tl_constant& result : estimate(program, given, noise))
      estimates[i++].push_back(result);
  }
  for (std::size_t i = 0; i < want.size(); ++i) {
    const auto dtype = static_cast<DType>(program.instructions[program.results[i]].dtype);
    if (!is_plainly_wrong(want[i], estimates[i], dtype)) continue;
    return fmt::format("from {} it gives {}, and the CPU {}", fmt::join(shown, ", "),
                       element_text(estimates[i].data(), dtype), element_text(&want[i], dtype));
  }
  return "";
} catch (const Error&) {
  return "";
}

}  // namespace

void check_trace(Runtime& runtime, const Program& program, const Loop& loop,
                 const LoopOperands& inputs, const LoopOperands& outputs) {
  bool has_differed = false;  // once may be chance: a sample can fall on a jump
  for (std::size_t round = 0; round < samples.size(); ++round) {
    const std::string difference = difference_in(round, runtime, program, loop, inputs, outputs);
    if (difference.empty() || !std::exchange(has_differed, true)) continue;
    fail(ErrorKind::plugin,
         "its trace is not the function that it computes on the CPU: ", difference,
         "; overload a formula only on tl::math's RealNumber, IntegerNumber and ComplexNumber");
  }
}

}  // namespace tl::core
