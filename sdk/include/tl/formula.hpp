#pragma once

// Elementwise ops written once, as a generic function. docs/plugins.md has the guide.

#include <tl/abi.h>

#include <memory>
#include <utility>
#include <vector>

#include "tl/formula/declaration.hpp"  // IWYU pragma: export
#include "tl/formula/loops.hpp"
#include "tl/formula/traces.hpp"
#include "tl/math.hpp"  // IWYU pragma: export
#include "tl/op_definition.hpp"
#include "tl/plugin.hpp"  // IWYU pragma: export

namespace tl {

template <Formula F>
struct OpAdapter<F> {
  static std::unique_ptr<OpDefinition> define(const F& formula, tl_op_def callbacks) {
    if (F::info.gradient == Gradient::unit_slope) callbacks.gradient = pass_upstream;
    if constexpr (requires { &F::validate; }) callbacks.infer = validate;
    std::vector<tl_kernel_def> kernels;
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      static_assert((uses_own_gradient<every_dtype[I]>() || ...) ||
                        !(detail::MentionsGradient<F> || kind == Gradient::surrogate),
                    "a surrogate or hand-written gradient needs, for the formula's inputs: "
                    "auto gradient(auto g, auto a, auto b) const");
      (add_kernel<every_dtype[I]>(kernels), ...);
    }(std::make_index_sequence<dtype_count>{});
    return std::make_unique<OpDefinition>(schema(formula), callbacks, std::move(kernels));
  }

  static void* make_state(std::unique_ptr<F> formula, const tl_host* /*host*/,
                          const char* /*folder*/) {
    return formula.release();
  }
  static void destroy_state(void* state) { delete static_cast<F*>(state); }

 private:
  static constexpr Gradient kind = F::info.gradient;

  static OpSchema schema(const F& formula) {
    OpSchema schema{.name = F::info.name,
                    .summary = F::info.summary,
                    .form = Form::elementwise,
                    .surrogate_gradient = kind == Gradient::surrogate,
                    .rounds_numbers = F::info.rounds_numbers};
    for (const FormulaInput& input : math::inputs_of<F>()) {
      schema.inputs.push_back(input_schema(input));
    }
    constexpr auto attributes = math::attributes_of<F>();
    attributes.for_each(formula, [&](std::size_t i, auto value) {
      schema.attributes.emplace_back(attributes.names[i], value);
    });
    return schema;
  }

  static InputSchema input_schema(const FormulaInput& input) {
    const bool gradient_ignores_numbers =
        kind == Gradient::constant_slope || kind == Gradient::unit_slope;
    return {.name = input.name,
            .dtypes = input.is_condition ? DTypes(DType::boolean) : DTypes(),
            .optional = input.default_value.has_value(),
            .default_value = input.default_value ? Value(*input.default_value) : std::nullopt,
            .read_by_backward = input.is_condition || !gradient_ignores_numbers,
            .range = {input.low, input.high}};
  }

  /// The host runs the half types through the float32 loops.
  static constexpr bool has_loops(DType dtype) {
    return F::info.dtypes.contains(dtype) && !dtypes::halves.contains(dtype);
  }

  template <DType D>
  static constexpr bool uses_own_gradient() {
    if constexpr (has_loops(D) && dtypes::inexact.contains(D)) {
      return math::FormulaLoops<F, ElementOf<D>>::has_own_gradient;
    }
    return false;
  }

  template <DType D>
  static void add_kernel(std::vector<tl_kernel_def>& kernels) {
    if constexpr (has_loops(D)) {
      using Loops = math::FormulaLoops<F, ElementOf<D>>;
      constexpr bool has_backward = dtypes::inexact.contains(Loops::output) &&
                                    kind != Gradient::none && kind != Gradient::unit_slope;
      const tl_kernel_def common{.dtypes = DTypes(D).bits,
                                 .loop_output = static_cast<tl_dtype>(Loops::output)};

      tl_kernel_def& loops = kernels.emplace_back(common);
      loops.device = "cpu";
      loops.forward_loop = Loops::forward;
      if constexpr (has_backward) loops.backward_loop = Loops::backward;

      if constexpr (F::info.traced) {
        using Traces = math::FormulaTraces<F, math::Traced<ElementOf<D>>>;
        static_assert(
            Traces::template agrees_with<Loops>,
            "devices would miss an overload for Vec, Integer or Complex: constrain auto with "
            "tl::math::RealNumber, IntegerNumber or ComplexNumber, or set traced = false");
        tl_kernel_def& traces = kernels.emplace_back(common);
        traces.device = "any";
        traces.forward_trace = Traces::forward;
        if constexpr (has_backward) traces.backward_trace = Traces::backward;
      }
    }
  }

  static tl_status validate(tl_call* call) {
    return detail::guard(call->host,
                         [&] { math::configured<F>(call->state, call->attributes).validate(); });
  }

  static tl_status pass_upstream(tl_call* call) {
    for (std::int32_t i = 0; i < call->input_count; ++i) {
      if (call->wanted[i] == 0) continue;
      call->input_gradients[i] = Tensor::share(call->output_gradients[0]).release();
    }
    return TL_OK;
  }
};

}  // namespace tl
