#include "reduce.hpp"

#include <algorithm>

#include "elementwise.hpp"
#include "shaders.hpp"

namespace tl_wgpu {
namespace {

using tl::DType;

/// The terms that one thread joins.
constexpr std::int64_t fan_in = 16;
/// They fit the 128 MiB that every adapter binds. Past that, a thread joins more terms.
constexpr std::int64_t most_states = 1 << 23;

struct Tree {
  Tree(const tl::Tensors& inputs, const std::vector<bool>& reduced) {
    const tl::Dims shape = inputs[0].shape();
    for (std::int32_t from_end = 0; from_end < shape.rank(); ++from_end) {
      const std::size_t axis = shape.size() - 1 - from_end;
      gpu::Loops::Axis loop{shape[axis]};
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        loop.stride[i] = tl::broadcast_stride(inputs[i].handle()->view, from_end);
      }
      (reduced[axis] ? terms : results).add(loop);
      results_are_adjacent |= results.rank > 0 && terms.rank == 0;
    }
  }

  gpu::Loops results;
  gpu::Loops terms;
  bool results_are_adjacent = false;
};

void read_elements(Shader& shader, const Reducer& reducer, const Tree& tree,
                   const tl::Tensors& inputs) {
  const int count = static_cast<int>(inputs.size());
  shader.layout("locate_result", tree.results, count);
  shader.layout("locate_term", tree.terms, count);
  std::string loads;
  for (int i = 0; i < count; ++i) {
    shader.read(fmt::format("in{}", i), inputs[i]);
    loads += fmt::format("let x{0} = in{0}(first[{0}] + at[{0}]);\n", i);
  }
  shader.add(
      "fn term(result: i32, position: i32) -> State {{\n"
      "let first = locate_result(result);\nlet at = locate_term(position);\n{}return {};\n}}",
      loads, reducer.term);
}

void read_states(Shader& shader, const tl::Tensor& states) {
  shader.read("states", states);
  shader.add(
      "fn term(result: i32, position: i32) -> State {{\n"
      "let at = 4 * select(result * terms() + position, position * results() + result,\n"
      "                    results_are_adjacent() != 0);\n"
      "return State(states(at), states(at + 1), states(at + 2), states(at + 3));\n}}");
}

Reducer float_reducer(Reduction how) {
  if (how == Reduction::prod)
    return {"State(factor(x0), 0u, 0u)", "State(join_products(a.xy, b.xy), 0u, 0u)",
            "value_of(state.xy)"};
  return {how == Reduction::sum_squares ? "summand(x0 * x0)" : "summand(x0)", "join_sums(a, b)",
          how == Reduction::mean ? "sum_over(state, f32(term_count()))" : "sum_over(state, 1.0)"};
}

Reducer reducer_for(Reduction how, DType dtype) {
  if (how == Reduction::max || how == Reduction::min || how == Reduction::argmax) {
    const char* flip = how != Reduction::min     ? "0u"
                       : dtype == DType::float32 ? "select(~0u, 0u, is_nan(x0))"
                                                 : "~0u";
    return {fmt::format("State(rank_{}(x0) ^ {}, u32(position), {}, 0u)", type_of(dtype), flip,
                        to_word(dtype, "x0")),
            "join_contenders(a, b)",
            how == Reduction::argmax ? "wide(state.y, 0u)" : from_word(dtype, "state.z")};
  }
  if (dtype == DType::float32) return float_reducer(how);
  return {
      fmt::format("State({})", to_word(dtype, how == Reduction::sum_squares ? "x0 * x0" : "x0")),
      how == Reduction::prod ? "a * b" : "a + b", from_word(dtype, "state.x")};
}

}  // namespace

void reduce_with(const Reducer& reducer, const tl::Tensor& target, const tl::Tensors& inputs,
                 const std::vector<bool>& reduced) {
  const Tree tree(inputs, reduced);
  tl::Tensor states;
  for (std::int64_t terms = tree.terms.count, chunks = 0; chunks != 1; terms = chunks) {
    chunks =
        std::clamp(most_states / tree.results.count, std::int64_t{1}, tl::divide_up(terms, fan_in));
    const std::int64_t threads = tree.results.count * chunks;
    const tl::Tensor output =
        chunks == 1 ? target : tl::empty_like(target, {threads, 4}, DType::uint32);
    Shader shader(target);
    shader.number("results", tree.results.count);
    shader.number("results_are_adjacent", tree.results_are_adjacent ? 1 : 0);
    shader.number("term_count", tree.terms.count);
    shader.number("terms", terms);
    shader.number("chunks", chunks);
    states.defined() ? read_states(shader, states) : read_elements(shader, reducer, tree, inputs);
    shader.write("output", output);
    shader.add("fn join(a: State, b: State) -> State {{ return {}; }}", reducer.join);
    shader.add("fn conclude(at: i32, state: State) {{ {} }}",
               chunks == 1 ? fmt::format("set_output(at, {});", reducer.finish)
                           : "for (var i = 0; i < 4; i++) { set_output(4 * at + i, state[i]); }");
    shader.include(wgsl::reduce);
    shader.run_each(threads);
    states = output;
  }
}

void reduce_axes(Reduction how, const tl::MutableTensor& target, const tl::Tensor& x,
                 const std::vector<bool>& reduced) {
  reduce_with(reducer_for(how, x.dtype()), target, {x}, reduced);
}

void write_prod_gradient(const tl::MutableTensor& gradient, const tl::Tensor& x,
                         const tl::Tensor& upstream, const reduce::Plan& axes) {
  const tl::Tensor products = tl::empty_like(x, upstream.shape(), DType::int64);
  Reducer reducer = float_reducer(Reduction::prod);
  reducer.finish = "state.xy";
  reduce_with(reducer, products, {x}, axes.reduced);
  map_element(gradient, {axes.spread(upstream), axes.spread(products), x},
              "times_others(x0, x1, x2)");
}

}  // namespace tl_wgpu
