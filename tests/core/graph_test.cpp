#include "tl/graph.hpp"

#include "counted_memory.hpp"
#include "support.hpp"

namespace test {
namespace {

tl::Slot add_call(tl::Graph& graph, const char* op, std::vector<tl::Slot> inputs) {
  const tl::Slot output = graph.add_slot();
  graph.add_node({op, std::move(inputs), {output}, [op](tl::Values& in, const tl::GraphOptions&) {
                    return tl::Values(1, tl::call(op, in));
                  }});
  return output;
}

TEST_CASE("a graph frees each value after its last use") {
  CountedMemory memory;
  const auto registry = tl::Registry::with_standard_ops({.cache_bytes = 0, .memory = &memory});
  tl::Graph graph(registry);
  tl::Slot value = graph.add_input({"x"});
  for (int i = 0; i < 20; ++i) {
    add_call(graph, "softmax", {value});  // which nothing uses
    value = add_call(graph, "softmax", {add_call(graph, "sin", {value})});
  }
  graph.add_output({.name = "y", .slot = value});
  const Tensor x = registry.ones({1000});
  for (const bool fuse : {false, true}) {
    CHECK(memory.peak_of([&] { graph.run({{"x", x}}, {.fuse = fuse}); }) <= 2 * 4000);
  }
}

TEST_CASE("a graph checks its inputs, and gives gradients for any named value") {
  tl::Graph graph(standard());
  const tl::Slot x = graph.add_input({"x", DType::float64, {{{.symbol = "n"}}}});
  const tl::Slot h = add_call(graph, "mul", {x, graph.add_weight("w", doubles({3}))});
  graph.add_name("h", h);
  graph.add_output({.name = "y", .slot = add_call(graph, "mul", {h, h})});

  const Tensor given = doubles({1, 2});
  const auto [results, tape] =
      tl::with_tape([&] { return graph.run({{"x", given}}, {.keep = {"h"}}); });
  const Tensors gradients =
      tape.gradient(results["y"], {given, graph.weights().at("w"), results.kept.at("h")});
  CHECK_VALUES(gradients[0], {18, 36});
  CHECK_VALUES(gradients[1], {30});
  CHECK_VALUES(gradients[2], {6, 12});
  CHECK_VALUES(graph.run({{"x", given}, {"w", doubles({1})}})["y"], {1, 4});

  CHECK_REFUSED(arity, "no value was given for 'x'", graph.run({}));
  CHECK_REFUSED(argument, "no input or weight named 'h'", graph.run({{"x", given}, {"h", given}}));
  CHECK_REFUSED(dtype, "'x' must be float64, but is float32", graph.run({{"x", floats({1})}}));
  CHECK_REFUSED(shape, "the shape (n,), but has (1, 1)", graph.run({{"x", doubles({1}, {1, 1})}}));
  CHECK_REFUSED(not_found, "no output named 'z'", results["z"]);
}

}  // namespace
}  // namespace test
