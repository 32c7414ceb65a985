// --dot. Which ops fuse depends on their shapes, so the graph is run to find out.

#include <fmt/format.h>

#include <algorithm>

#include "job.hpp"
#include "model.hpp"

namespace tl::host {
namespace {

/// An extent of 1 would look like a reduced or broadcast one.
constexpr std::int64_t invented_extent = 2;
constexpr std::int64_t most_invented_elements = 1 << 24;
/// Invented values may never end a loop.
constexpr std::int64_t most_invented_iterations = 1000;

Tensor invent(const Registry& registry, const Port& input) {
  Shape shape;
  for (const Extent& extent : input.shape.value_or(std::vector<Extent>(2))) {
    shape.push_back(extent.size >= 0 ? extent.size : invented_extent);
  }
  const Tensor one = registry.ones({}, input.dtype.value_or(DType::float32));
  const Tensor ones = one.view(shape, Shape(shape.size()));
  if (ones.numel() > most_invented_elements)
    fail(ErrorKind::shape, "'", input.name, "' is too large to invent");
  return ones.contiguous();
}

}  // namespace

void draw(const Registry& registry, const RunOptions& options) {
  std::optional<onnx::Model> model;
  if (is_model_file(options.program)) {
    model = read_model(options.program);
    if (const auto [graph, problems] = onnx::outline_model(registry, *model); !problems.empty()) {
      fmt::print(stderr, "tl-host: no fused groups are drawn, since the model cannot run\n");
      return fmt::print("{}", graph.to_dot());
    }
  }
  Job job(registry, options, std::move(model));
  const auto is_given = [&](const Port& input) { return job.inputs.contains(input.name); };
  const bool is_sketch =
      options.values.empty() || !std::ranges::all_of(job.graph.inputs(), is_given);
  if (is_sketch) job.graph_options.max_iterations = most_invented_iterations;
  std::vector<std::vector<std::size_t>> passes;
  job.graph_options.on_pass = [&](const auto& nodes) { passes.push_back(nodes); };
  try {
    for (const Port& input : job.graph.inputs()) {
      if (!is_given(input)) job.inputs[input.name] = invent(registry, input);
    }
    job.graph.run(job.inputs, job.graph_options);
  } catch (const Error& error) {
    if (!is_sketch) throw;
    fmt::print(stderr,
               "tl-host: some fused groups may be missing; give the inputs values, since a trial "
               "run stopped: {}\n",
               error.what());
  }
  fmt::print("{}", job.graph.to_dot(passes));
}

}  // namespace tl::host
