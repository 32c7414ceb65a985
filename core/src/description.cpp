#include "tl/description.hpp"

#include <fmt/format.h>

#include <array>

namespace tl {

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
