#pragma once

// scatter and its gradients, on any device. A `Placer(inputs, windows)` knows which elements of x
// meet which updates, and has for contiguous tensors:
//
//     combine(how, x, updates)            x = how(x, update), in the windows' order
//     collect(x, shape)                   x's element at each update's place, or 0 outside
//     undo_replacing(for_x, for_updates)  moves each element to the update that stayed
//     multiply_others(running, updates, for_x, for_updates)
//                                         `running` starts as x's factor, and `for_x` as the
//                                         upstream gradient. They are float64 or complex128, unless
//                                         it has `multiplies_without_widening`

#include <string>
#include <tl/ops.hpp>

#include "windows.hpp"

namespace indexing {

enum class Combine : std::uint8_t { add, replace, mul, min, max };

inline Combine combine_of(const tl::OpContext& context) {
  constexpr std::array known{"add", "replace", "mul", "min", "max"};
  const auto given = context.attribute<std::string>("combine");
  const auto* found = std::find(known.begin(), known.end(), given);
  if (found == known.end()) {
    tl::fail(tl::ErrorKind::argument, "combine must be add, replace, mul, min or max; got '", given,
             "'");
  }
  return static_cast<Combine>(found - known.begin());
}

template <class Placer>
class ScatterRules {
 public:
  static void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) {
    const Combine how = combine_of(context);
    const tl::Tensor updates = in[2].contiguous();
    out[0].copy_from(in[0]);
    place(in, context).combine(how, out[0], updates);
    if (!context.requires_grad() || how == Combine::add || how == Combine::replace) return;
    context.save_for_backward("x", in[0]);
    context.save_for_backward("updates", updates);
    if (how != Combine::mul) context.save_for_backward("result", out[0]);
  }

  static tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                              const tl::OpContext& context) {
    const tl::Tensor& g = upstream[0];
    switch (combine_of(context)) {
      case Combine::add:
        if (!context.wants_gradient(2)) return {g, {}, {}};
        return {g, {}, place(in, context).collect(g.contiguous(), in[2].shape())};
      case Combine::replace:
        return undo_replacing(place(in, context), g, in[2]);
      case Combine::mul:
        return multiply_others(place(in, context), g, context);
      default:
        return share_among_winners(place(in, context), g, context);
    }
  }

 private:
  static Placer place(const tl::Tensors& in, const tl::OpContext& context) {
    return Placer(in, scatter_windows(in, context));
  }

  static tl::Tensors undo_replacing(const Placer& placer, const tl::Tensor& g,
                                    const tl::Tensor& updates) {
    const tl::MutableTensor for_x = tl::copy_as(g, g.dtype());
    const tl::MutableTensor for_updates(tl::zeros_like(updates));
    placer.undo_replacing(for_x, for_updates);
    return {for_x, {}, for_updates};
  }

  /// The product of the factors before each, times that of those after: dividing fails at a zero.
  static tl::Tensors multiply_others(const Placer& placer, const tl::Tensor& g,
                                     const tl::OpContext& context) {
    tl::DType wide =
        tl::dtypes::complexes.contains(g.dtype()) ? tl::DType::complex128 : tl::DType::float64;
    if constexpr (requires { Placer::multiplies_without_widening; }) wide = g.dtype();
    const auto factors = [&](const char* saved) {
      const tl::Tensor value = context.get_saved(saved);
      return tl::copy_as(wide == tl::DType::complex128 ? tl::conj(value) : value, wide);
    };
    const tl::Tensor updates = factors("updates");
    const tl::MutableTensor for_x = tl::copy_as(g, wide);
    const tl::MutableTensor for_updates(tl::zeros_like(updates));
    placer.multiply_others(factors("x"), updates, for_x, for_updates);
    return {tl::cast(for_x, g.dtype()), {}, tl::cast(for_updates, g.dtype())};
  }

  static tl::Tensors share_among_winners(const Placer& placer, const tl::Tensor& g,
                                         const tl::OpContext& context) {
    const tl::Tensor updates = context.get_saved("updates");
    const tl::Tensor result = context.get_saved("result");
    const auto won = [](const tl::Tensor& value, const tl::Tensor& best) {
      return tl::logical_or(tl::equal(value, best), tl::isnan(value));
    };
    const tl::Tensor x_won = won(context.get_saved("x"), result);
    const tl::Tensor update_won = won(updates, placer.collect(result, updates.shape()));

    const tl::DType wide = tl::compute_dtype(g.dtype());
    const tl::MutableTensor winners = tl::copy_as(x_won, wide);
    placer.combine(Combine::add, winners, tl::copy_as(update_won, wide));
    const tl::Tensor share = tl::cast(tl::cast(g, wide) / winners, g.dtype());
    return {tl::where(x_won, share, 0),
            {},
            tl::where(update_won, placer.collect(share, updates.shape()), 0)};
  }
};

}  // namespace indexing
