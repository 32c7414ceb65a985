#include "softmax.hpp"

#include "elementwise.hpp"
#include "reduce.hpp"

namespace tl_wgpu {

void softmax_rows(const tl::MutableTensor& target, const tl::Tensor& x, bool is_log,
                  const tl::Tensor& upstream) {
  if (x.numel() == 0) return;
  std::vector<bool> last_axis(x.ndim());
  last_axis.back() = true;
  tl::Shape one_for_each = x.shape();
  one_for_each.back() = 1;

  const tl::MutableTensor top = tl::empty_like(x, one_for_each, x.dtype());
  reduce_axes(Reduction::max, top, x, last_axis);
  // The sum less 1. The maximum's own term is kept apart so that it does not swallow the small
  // ones.
  const tl::Tensor rest = tl::empty_like(top);
  reduce_with({"select(State(bits(exp_below(x0, x1)), 0u, 0u, 0u), State(0u, bits(1.0), 0u, 0u),"
               " is_zero(sub_f32(x0, x1)))",
               "join_sums(a, b)", "sub_f32(from_bits(state.y), 1.0) + from_bits(state.x)"},
              rest, {x, top}, last_axis);
  if (!upstream.defined()) {
    return map_element(target, {x, top, rest},
                       is_log ? "sub_f32(x0, x1) - log_one_plus(x2)" : "share(x0, x1, x2)");
  }
  const tl::Tensor sums = tl::empty_like(x, one_for_each, tl::DType::int64);
  const char* term = is_log ? "summand(x3)" : "summand(x3 * share(x0, x1, x2))";
  reduce_with({term, "join_sums(a, b)", "state.xy"}, sums, {x, top, rest, upstream}, last_axis);
  map_element(target, {x, top, rest, upstream, sums},
              is_log ? "less_part_of_sum(x3, share(x0, x1, x2), x4)"
                     : "less_part_of_sum(x3 * share(x0, x1, x2), share(x0, x1, x2), x4)");
}

}  // namespace tl_wgpu
