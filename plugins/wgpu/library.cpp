#include <fmt/format.h>

#include <span>
#include <tl/math/coefficients.hpp>

#include "shaders.hpp"

namespace tl_wgpu::wgsl {
namespace {

std::string coefficients() {
  using C = tl::math::Coefficients<float>;
  using Named = std::pair<const char*, std::span<const float>>;
  std::string text;
  for (const auto& [name, terms] :
       {Named{"exp", C::exp}, Named{"log", C::log}, Named{"atanh", C::atanh}, Named{"sin", C::sin},
        Named{"erf", C::erf}, Named{"tail_p", C::tail_p}, Named{"tail_q", C::tail_q}}) {
    std::string sum = fmt::format("{:.9e}f", terms[0]);
    for (const float term : terms.subspan(1)) sum = fmt::format("({}) * x + {:.9e}f", sum, term);
    text += fmt::format("fn {}_polynomial(x: f32) -> f32 {{ return {}; }}\n", name, sum);
  }
  for (const auto& [name, pieces] :
       {Named{"ln2", C::ln2}, Named{"pi", C::pi}, Named{"two_thirds", C::two_thirds},
        Named{"tail_c", C::tail_c}}) {
    for (int i = 0; const float piece : pieces) {
      text += fmt::format("const {}_{} = {:.9e}f;\n", name, i++, piece);
    }
  }
  return text;
}

}  // namespace

std::string library() { return coefficients() + numbers + exact + math + reducers; }

}  // namespace tl_wgpu::wgsl
