// If, Loop and Scan. They run at once, so a tape records the path that was taken.

#include <array>

#include "operator.hpp"
#include "tl/control_flow.hpp"
#include "tl/tape.hpp"

namespace tl::onnx {
namespace {

void require_arity(const Subgraph& body, std::size_t inputs, std::size_t outputs) {
  if (body.inputs == inputs && body.graph->outputs().size() == outputs) return;
  fail(ErrorKind::arity, "its graph needs ", inputs, " inputs and ", outputs, " outputs, but has ",
       body.inputs, " and ", body.graph->outputs().size());
}

Kernel read_if(NodeReader& node) {
  const std::array branches{node.subgraph("else_branch"), node.subgraph("then_branch")};
  for (const Subgraph& branch : branches) require_arity(branch, 0, node.def.outputs.size());
  return [branches](const Arguments& in) { return branches[Condition(in[0]) ? 1 : 0](in, {}); };
}

/// What each round of a loop adds to its stacked outputs, which are its body's last.
class Rounds {
 public:
  Rounds(const Subgraph& body, std::size_t count)
      : body_(body), ports_(std::span(body.graph->outputs()).last(count)), rounds_(count) {}

  /// Takes them off the end of `results`.
  void collect(Tensors& results) {
    for (auto list = rounds_.rbegin(); list != rounds_.rend(); ++list, results.pop_back()) {
      const Tensor& row = results.back();
      // A small view would keep all of its round's tensor.
      const bool is_part = std::cmp_greater(row.handle()->view.storage_bytes,
                                            2 * row.numel() * size_of(row.dtype()));
      list->push_back(is_part ? squeeze(stack({row}), 0) : row);
    }
  }

  /// With no round, the stacked outputs still have a row's shape and dtype. Where the body does not
  /// declare those, it runs once on these inputs to show them. If it cannot, they stay unknown.
  void infer_rows(const Arguments& in, const Tensors& inputs) try {
    const auto is_declared = [](const Port& port) {
      return port.dtype && port.shape &&
             std::ranges::none_of(*port.shape,
                                  [](const Extent& extent) { return extent.size < 0; });
    };
    if (std::ranges::all_of(ports_, is_declared)) return;
    const Graph& graph = *body_.graph;
    Bindings bindings;
    for (std::size_t i = 0; i < graph.inputs().size(); ++i) {
      bindings[graph.inputs()[i].name] =
          i < body_.inputs ? inputs[i]
                           : in.values[body_.first_outer + i - body_.inputs].as<Tensor>();
    }
    const auto outputs = no_grad(
        [&] { return graph.run(bindings, {.fuse = false, .max_iterations = 1000}).outputs; });
    in.registry.synchronize(in.device);
    for (const NamedTensor& row : std::span(outputs).last(ports_.size()))
      rows_.push_back(row.tensor);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }

  Tensor stacked(const Arguments& in, std::size_t index, std::int64_t axis, bool is_backwards) {
    Tensors parts = std::move(rounds_[index]);
    if (is_backwards) std::ranges::reverse(parts);
    if (!std::ranges::all_of(parts, &Tensor::is_on_cpu)) {
      for (Tensor& part : parts) part = part.to(in.device);
    }
    if (!parts.empty()) return stack(parts, axis);
    Shape shape;
    for (const Extent& extent : ports_[index].shape.value_or(std::vector<Extent>())) {
      shape.push_back(std::max<std::int64_t>(extent.size, 0));
    }
    if (!rows_.empty()) shape = rows_[index].shape();
    shape.insert(shape.begin() + resolve_axis(axis, std::ssize(shape) + 1), 0);
    return in.registry.zeros(
        shape, rows_.empty() ? ports_[index].dtype.value_or(DType::float32) : rows_[index].dtype());
  }

 private:
  const Subgraph& body_;
  std::span<const Port> ports_;
  Tensors rows_;  // from `infer_rows`
  std::vector<Tensors> rounds_;
};

/// Takes them from the node, so that each is freed once the loop has replaced it.
Tensors take_inputs(const Arguments& in, std::size_t begin, std::size_t end) {
  Tensors tensors;
  for (; begin < end; ++begin)
    tensors.push_back(std::exchange(in.values[begin], std::nullopt).as<Tensor>());
  return tensors;
}

Kernel read_loop(NodeReader& node) {
  const std::size_t carried = std::max<std::size_t>(node.def.inputs.size(), 2) - 2;
  const std::size_t outputs = std::max(node.def.outputs.size(), carried);
  const Subgraph body = node.subgraph("body");
  node.require_inputs(2, 2 + carried);
  require_arity(body, 2 + carried, 1 + outputs);
  // With a count and no condition, ONNX says to ignore the body's.
  const bool heeds_condition = node.has_input(1) || !node.has_input(0);

  return [=](const Arguments& in) {
    const std::int64_t count =
        in[0].defined() ? in[0].item<std::int64_t>() : std::numeric_limits<std::int64_t>::max();
    Tensors state = take_inputs(in, 2, 2 + carried);
    state.insert(state.begin(), in[1].defined() ? in[1] : in.registry.scalar(true));
    Rounds rounds(body, outputs - carried);
    std::int64_t round = 0;
    for (; round < count && (!heeds_condition || Condition(state[0])); ++round) {
      if (round == in.options.max_iterations) {
        fail(ErrorKind::value, "it still runs after ", round, " iterations");
      }
      state.insert(state.begin(), in.registry.scalar(round));
      state = body(in, std::move(state));
      rounds.collect(state);
    }
    if (round == 0) {
      Tensors first_inputs = state;
      first_inputs.insert(first_inputs.begin(), in.registry.scalar(round));
      rounds.infer_rows(in, first_inputs);
    }
    state.erase(state.begin());
    for (std::size_t i = 0; i < outputs - carried; ++i)
      state.push_back(rounds.stacked(in, i, 0, false));
    return state;
  };
}

struct Scan {
  Subgraph body;
  std::size_t carried;
  Shape input_axes;
  Shape input_directions;
  Shape output_axes;
  Shape output_directions;

  Tensors operator()(const Arguments& in, Tensors state) const {
    std::vector<Tensors> sequences;
    for (std::size_t i = 0; i < input_axes.size(); ++i) {
      Tensors& slices = sequences.emplace_back(unstack(state[carried + i], input_axes[i]));
      if (input_directions[i] != 0) std::ranges::reverse(slices);
      if (slices.size() != sequences[0].size()) {
        fail(ErrorKind::shape, "its sequences have the lengths ", sequences[0].size(), " and ",
             slices.size());
      }
    }
    Rounds rounds(body, output_axes.size());
    if (sequences[0].empty()) {
      for (std::size_t i = 0; i < input_axes.size(); ++i) {
        Tensor& sequence = state[carried + i];
        const Shape row = pick_axes(sequence.shape(), other_axes({input_axes[i]}, sequence.ndim()));
        sequence = in.registry.zeros(row, sequence.dtype());
      }
      rounds.infer_rows(in, state);
    }
    state.resize(carried);
    for (std::size_t round = 0; round < sequences[0].size(); ++round) {
      for (Tensors& slices : sequences) state.push_back(std::move(slices[round]));
      state = body(in, std::move(state));
      rounds.collect(state);
    }
    for (std::size_t i = 0; i < output_axes.size(); ++i) {
      state.push_back(rounds.stacked(in, i, output_axes[i], output_directions[i] != 0));
    }
    return state;
  }

  /// In opset 8 every tensor has a batch axis in front.
  Tensors for_each_in_batch(const Arguments& in, const Tensors& batches) const {
    std::vector<Tensors> items;
    for (const Tensor& batch : batches) {
      const Tensors slices = unstack(batch);
      if (slices.empty() || batch.shape(0) != batches[0].shape(0)) {
        fail(ErrorKind::shape, "its inputs need one batch size, above 0");
      }
      items.resize(slices.size());
      for (std::size_t i = 0; i < slices.size(); ++i) items[i].push_back(slices[i]);
    }
    for (Tensors& item : items) item = (*this)(in, std::move(item));
    return detail::stack_steps(items);
  }
};

Kernel read_scan(NodeReader& node) {
  const bool is_batched = node.opset < 9;
  if (is_batched && node.has_input(0))
    fail(ErrorKind::argument, "its sequence_lens input is not supported");
  const std::size_t first = is_batched ? 1 : 0;
  const std::int64_t scanned = node.required<std::int64_t>("num_scan_inputs");
  if (scanned < 1 ||
      std::cmp_greater(scanned, node.def.inputs.size() - std::min(first, node.def.inputs.size()))) {
    fail(ErrorKind::arity, "its num_scan_inputs is ", scanned, ", and it has ",
         node.def.inputs.size(), " inputs");
  }
  const std::size_t carried = node.def.inputs.size() - first - scanned;
  node.require_inputs(first, node.def.inputs.size());
  const std::size_t stacked = std::max(node.def.outputs.size(), carried) - carried;
  const auto one_each = [&](const char* name, std::size_t count) {
    Shape list = node.optional<Shape>(name).value_or(Shape(count));
    if (list.size() != count)
      fail(ErrorKind::argument, "its ", name, " must have ", count, " items");
    return list;
  };
  const Scan scan{node.subgraph("body"),
                  carried,
                  one_each("scan_input_axes", scanned),
                  one_each(is_batched ? "directions" : "scan_input_directions", scanned),
                  one_each("scan_output_axes", stacked),
                  one_each("scan_output_directions", stacked)};
  require_arity(scan.body, carried + scanned, carried + stacked);
  return [=](const Arguments& in) {
    Tensors inputs = take_inputs(in, first, in.size());
    return is_batched ? scan.for_each_in_batch(in, inputs) : scan(in, std::move(inputs));
  };
}

constexpr std::array control = std::to_array<Operator>({
    {"If", 1, 1, read_if, /*most_outputs=*/many},
    {"Loop", 0, many, read_loop, /*most_outputs=*/many},
    {"Scan", 0, many, read_scan, /*most_outputs=*/many},
});

}  // namespace

Operators control_operators() { return control; }

}  // namespace tl::onnx
