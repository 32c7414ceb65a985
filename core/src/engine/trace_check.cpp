#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/device_program.hpp"
#include "engine/executor.hpp"
#include "tensor/conversion.hpp"
#include "tensor/element_text.hpp"

namespace tl::core {
namespace {

using Number = std::complex<double>;
using Elements = std::vector<tl_constant>;

/// No two inputs get the same, and none is a round number, where a kink is likely to be.
constexpr std::array samples{0.731,  -1.37, 2.19, -0.293, 5.83,  1.13, -3.61,
                             0.0817, 12.7,  -8.9, 3.47,   -2.53, 1.71};
constexpr unsigned noisy_runs = 4;

tl_constant sample_for(std::size_t round, std::size_t input, DType dtype) {
  const auto at = [&](std::size_t stride) {
    return samples[(round + (input + 1) * stride) % samples.size()];
  };
  if (dtype == DType::boolean) return element_from((round >> input % 3 & 1) != 0, dtype);
  if (dtypes::integers.contains(dtype))
    return element_from(static_cast<std::int64_t>(3 * at(5)), dtype);
  return element_from(Number(at(5), at(3)), dtype);
}

Elements run_on_cpu(Host& host, Launch launch, const Elements& given) {
  Tensors elements;
  const auto put_on_cpu = [&](LoopOperand& operand, const tl_constant& bits) {
    if (operand.is_absent()) return;
    operand.tensor = &block(elements.emplace_back(allocate({&host}, {}, operand.stored)));
    std::memcpy(operand.tensor->elements(), &bits, size_of(operand.stored));
  };
  for (std::size_t i = 0; LoopOperand & input : launch.inputs) put_on_cpu(input, given[i++]);
  for (LoopOperand& output : launch.outputs) put_on_cpu(output, {});
  default_executor.submit(launch);
  Elements results;
  for (const LoopOperand& output : launch.outputs) {
    if (!output.is_absent())
      std::memcpy(&results.emplace_back(), output.tensor->elements(), size_of(output.stored));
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
std::string difference_in(std::size_t round, Host& host, const Program& program,
                          const Launch& launch) try {
  Elements given;
  std::vector<std::string> shown;
  for (const LoopOperand& input : launch.inputs) {
    given.push_back(sample_for(round, given.size(), input.stored));
    if (!input.is_absent()) shown.push_back(element_text(&given.back(), input.stored));
  }
  const Elements want = run_on_cpu(host, launch, given);
  std::vector<Elements> estimates(want.size());
  for (unsigned noise = 0; noise <= noisy_runs; ++noise) {
    for (std::size_t i = 0; const tl_constant& result : program.estimate(given, noise))
      estimates[i++].push_back(result);
  }
  for (std::size_t i = 0; i < want.size(); ++i) {
    const auto dtype = program.dtype_at(program.results[i]);
    if (!is_plainly_wrong(want[i], estimates[i], dtype)) continue;
    return fmt::format("from {} it gives {}, and the CPU {}", fmt::join(shown, ", "),
                       element_text(estimates[i].data(), dtype), element_text(&want[i], dtype));
  }
  return "";
} catch (const Error&) {
  return "";
}

}  // namespace

void check_trace(Host& host, const Program& program, const Launch& launch) {
  bool has_differed = false;  // once may be chance: a sample can fall on a jump
  for (std::size_t round = 0; round < samples.size(); ++round) {
    const std::string difference = difference_in(round, host, program, launch);
    if (difference.empty() || !std::exchange(has_differed, true)) continue;
    fail(ErrorKind::plugin,
         "its trace is not the function that it computes on the CPU: ", difference,
         "; overload a formula only on tl::math's RealNumber, IntegerNumber and ComplexNumber");
  }
}

}  // namespace tl::core
