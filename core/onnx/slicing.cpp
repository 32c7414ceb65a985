// The ops that take parts of tensors, or join and pad them.

#include <array>
#include <numeric>

#include "operator.hpp"
#include "rewrites.hpp"
#include "tl/control_flow.hpp"

namespace tl::onnx {
namespace {

Kernel read_concat(NodeReader& node) {
  return [axis = node.required<std::int64_t>("axis")](const Arguments& in) {
    return concatenate(in.all(), axis);
  };
}

Kernel read_trilu(NodeReader& node) {
  return [is_upper = node.flag("upper", true)](const Arguments& in) {
    const std::int64_t k = in[1].defined() ? in[1].item<std::int64_t>() : 0;
    return is_upper ? triu(in[0], k) : tril(in[0], k);
  };
}

Kernel read_split(NodeReader& node) {
  const auto parts = std::ssize(node.def.outputs);
  if (node.integer("num_outputs", parts) != parts)
    fail(ErrorKind::arity, "its num_outputs is not the number of its outputs");
  return [parts, axis = node.integer("axis", 0),
          listed = node.optional<Shape>("split")](const Arguments& in) {
    const std::int64_t extent = in[0].shape(axis);
    Shape sizes = in.integers(1, listed).value_or(Shape());
    if (sizes.empty()) {
      sizes.assign(parts, divide_up(extent, parts));
      sizes.back() = extent - sizes[0] * (parts - 1);
    }
    if (std::ssize(sizes) != parts) {
      fail(ErrorKind::arity, "it has ", parts, " outputs for the sizes ", Dims(sizes));
    }
    return split(in[0], sizes, axis);
  };
}

/// The inputs are the tensor, the part's position, and SplitToSequence's size or list of sizes.
Kernel read_part_of_split(NodeReader& node) {
  return [axis = node.integer("axis", 0),
          keeps_axis = node.flag("keepdims", true)](const Arguments& in) {
    const std::int64_t extent = in[0].shape(axis);
    const bool is_list = in[2].defined() && in[2].ndim() != 0;
    const Shape sizes = in.integers(2).value_or(Shape{1});
    const auto fits = [&](std::int64_t size) { return size >= 0 && size <= extent; };
    if (is_list
            ? !std::ranges::all_of(sizes, fits) || std::reduce(sizes.begin(), sizes.end()) != extent
            : sizes[0] < 1) {
      fail(ErrorKind::shape, "the sizes ", Dims(sizes), " do not make up axis ", axis, " of ",
           in[0].shape());
    }
    const std::int64_t parts =
        is_list ? std::ssize(sizes) : extent / sizes[0] + (extent % sizes[0] != 0 ? 1 : 0);
    std::int64_t at = as_dtype(in[1], DType::int64).item<std::int64_t>();
    if (at < -parts || at >= parts)
      fail(ErrorKind::value, "there is no part ", at, " among ", parts);
    if (at < 0) at += parts;
    const std::int64_t begin =
        is_list ? std::reduce(sizes.begin(), sizes.begin() + at) : at * sizes[0];
    const Tensor part =
        part_of(in[0], axis, begin, begin + std::min(sizes[is_list ? at : 0], extent - begin));
    return keeps_axis || in[2].defined() ? part : squeeze(part, axis);
  };
}

Tensor sliced(const Tensor& x, const Shape& starts, const Shape& ends, std::optional<Shape> named,
              const std::optional<Shape>& given_steps) {
  const Shape axes =
      resolve_axis_list(named ? *named : other_axes({}, std::ssize(starts)), x.ndim());
  const Shape steps = given_steps.value_or(Shape(starts.size(), 1));
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size()) {
    fail(ErrorKind::argument, "its starts, ends, axes and steps differ in length");
  }
  SliceConfig part{Shape(x.ndim(), 0), x.shape(), Shape(x.ndim(), 1)};
  Shape backwards;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (steps[i] == 0) fail(ErrorKind::argument, "a step is 0");
    const std::int64_t extent = x.shape(axes[i]);
    const auto counted = [&](std::int64_t index) { return index < 0 ? index + extent : index; };
    const auto within = [&](std::int64_t index) {
      return std::clamp<std::int64_t>(index, 0, extent);
    };
    std::int64_t start = counted(starts[i]);
    std::int64_t end = counted(ends[i]);
    if (steps[i] < 0) {  // the same elements, counted along the reversed axis
      backwards.push_back(axes[i]);
      start = extent - 1 - std::max<std::int64_t>(start, 0);
      end = extent - 1 - std::max<std::int64_t>(end, -1);
    }
    part.starts[axes[i]] = within(start);
    part.limits[axes[i]] = std::max(within(start), within(end));
    part.strides[axes[i]] = std::abs(std::max(steps[i], -extent - 1));
  }
  return slice(backwards.empty() ? x : reverse(x, backwards), part);
}

Kernel read_slice(NodeReader& node) {
  if (node.has_input(1) && node.has_input(2)) {
    return [](const Arguments& in) {
      return sliced(in[0], in.list(1), in.list(2), in.integers(3), in.integers(4));
    };
  }
  return [starts = node.required<Shape>("starts"), ends = node.required<Shape>("ends"),
          axes = node.optional<Shape>("axes")](const Arguments& in) {
    return sliced(in[0], starts, ends, axes, {});
  };
}

/// The element that stands at `position`, which may be outside the extent.
std::int64_t padding_source(const std::string& mode, std::int64_t position, std::int64_t extent) {
  if (mode == "edge" || extent == 1) return std::clamp<std::int64_t>(position, 0, extent - 1);
  const std::int64_t period = mode == "wrap" ? extent : 2 * (extent - 1);
  const std::int64_t phase = (position % period + period) % period;
  return phase < extent ? phase : period - phase;
}

Tensor padded_from_itself(const Registry& registry, Tensor x, PadConfig amounts,
                          const std::string& mode) {
  PadConfig crop = amounts;
  for (Shape* side : {&crop.low, &crop.high}) {
    for (std::int64_t& amount : *side) amount = std::min<std::int64_t>(amount, 0);
  }
  if (crop.low != Shape(x.ndim()) || crop.high != Shape(x.ndim())) x = pad(x, crop);
  for (std::int64_t axis = 0; axis < x.ndim(); ++axis) {
    const auto grown = [](std::int64_t amount) {
      return std::clamp<std::int64_t>(amount, 0, std::int64_t{1} << 60);
    };
    const auto [low, high, extent] =
        std::tuple(grown(amounts.low[axis]), grown(amounts.high[axis]), x.shape(axis));
    if (low == 0 && high == 0) continue;
    if (extent == 0) fail(ErrorKind::shape, "axis ", axis, " has no element to pad with");
    if (x.numel() == 0) {
      PadConfig along{Shape(x.ndim()), Shape(x.ndim())};
      along.high[axis] = low + high;
      x = pad(x, along);
      continue;
    }
    const MutableTensor sources = registry.uninitialized({low + extent + high}, DType::int64);
    for (std::int64_t position = -low;
         std::int64_t& source : sources.mutable_span<std::int64_t>()) {
      source = padding_source(mode, position++, extent);
    }
    x = take(x, sources.to(x.device()), axis);
  }
  return x;
}

Kernel read_pad(NodeReader& node) {
  return [mode = node.choice("mode", {"constant", "reflect", "edge", "wrap"}),
          listed = node.has_input(1) ? Shape() : node.required<Shape>("pads"),
          number = node.real("value", 0)](const Arguments& in) {
    const Tensor x = in[0];
    const Shape pads = in.integers(1).value_or(listed);
    const Shape axes =
        resolve_axis_list(in.integers(3).value_or(other_axes({}, x.ndim())), x.ndim());
    if (pads.size() != 2 * axes.size()) {
      fail(ErrorKind::argument, "it needs ", 2 * axes.size(), " pads, but has ", Dims(pads));
    }
    PadConfig amounts{Shape(x.ndim()), Shape(x.ndim())};
    for (std::size_t i = 0; i < axes.size(); ++i) {
      amounts.low[axes[i]] = pads[i];
      amounts.high[axes[i]] = pads[axes.size() + i];
    }
    if (mode != "constant") return padded_from_itself(in.registry, x, amounts, mode);
    if (in[2].defined() && in[2].numel() != 0) return pad(x, amounts, reshape(in[2], {}));
    return number == 0 ? pad(x, amounts) : pad(x, amounts, number);
  };
}

constexpr std::array slicing = std::to_array<Operator>({
    {"Concat", 1, many, read_concat},
    {"Pad", 1, 4, read_pad},
    {"Slice", 1, 5, read_slice},
    {"Split", 1, 2, read_split, /*most_outputs=*/many},
    {part_of_split, 2, 3, read_part_of_split},
    {"Trilu", 1, 2, read_trilu},
});

}  // namespace

Operators slicing_operators() { return slicing; }

}  // namespace tl::onnx
