#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tl/description.hpp"

namespace tl {
namespace {
constexpr std::array<std::string_view, 3> names{"baseline", "avx2", "avx512"};
}

std::string_view to_string(InstructionSet set) { return names.at(static_cast<std::size_t>(set)); }

InstructionSet parse_instruction_set(std::string_view name) {
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    fail(ErrorKind::argument, "'", name, "' is not one of baseline, avx2 and avx512");
  }
  return static_cast<InstructionSet>(found - names.begin());
}

InstructionSet best_instruction_set() {
#ifdef __x86_64__
  __builtin_cpu_init();  // a registry may be made before static constructors have run
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    return wide ? InstructionSet::avx512 : InstructionSet::avx2;
  }
#endif
  return InstructionSet::baseline;
}

std::string_view to_string(Form form) {
  constexpr std::array<std::string_view, 4> names{"general", "elementwise", "view", "composite"};
  return names.at(static_cast<std::size_t>(form));
}

std::string OpDescription::signature() const {
  const auto with_default = [](const auto& parameter) {
    return parameter.name + "=" +
           (parameter.default_value.empty() ? "none" : parameter.default_value);
  };
  std::vector<std::string> parameters;
  parameters.reserve(inputs.size() + attributes.size());
  for (const InputDescription& input : inputs) {
    parameters.push_back(input.variadic   ? input.name + "..."
                         : input.optional ? with_default(input)
                                          : input.name);
  }
  for (const AttributeDescription& attribute : attributes) {
    parameters.push_back(attribute.required ? attribute.name + "=<" + attribute.type + ">"
                                            : with_default(attribute));
  }
  return fmt::format("{}({})", name, fmt::join(parameters, ", "));
}

}  // namespace tl
