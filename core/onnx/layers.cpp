// Normalisations, attention and rotary embeddings. Each computes in at least float32.

#include <array>
#include <cmath>
#include <numeric>

#include "operator.hpp"
#include "tensors.hpp"

namespace tl::onnx {
namespace {

Shape axes_from(std::int64_t first, const Tensor& x) {
  const auto start = static_cast<std::int64_t>(resolve_axis(first, x.ndim()));
  Shape axes(x.ndim() - start);
  std::iota(axes.begin(), axes.end(), start);
  return axes;
}

struct Moments {
  Tensor offset;  ///< from the mean
  Tensor centre;
  Tensor scale;  ///< one over the standard deviation
};

Moments moments_from(std::int64_t first_axis, const Tensor& x, double epsilon) {
  const Shape axes = axes_from(first_axis, x);
  const Tensor centre = mean(widened(x), axes, true);
  const Tensor offset = widened(x) - centre;
  const Tensor variance = mean(offset * offset, axes, true);
  return {offset, centre, reciprocal(sqrt(variance + epsilon))};
}

Kernel read_layer_normalization(NodeReader& node) {
  return [first = node.integer("axis", -1), epsilon = node.real("epsilon", 1e-5F),
          stashed = to_dtype(node.integer("stash_type", 1))](const Arguments& in) {
    const auto [offset, centre, scale] = moments_from(first, in[0], epsilon);
    Tensor y = offset * scale * widened(in[1]);
    if (in[2].defined()) y += widened(in[2]);
    return Tensors{as_dtype(y, in[0].dtype()), as_dtype(centre, stashed), as_dtype(scale, stashed)};
  };
}

Kernel read_rms_normalization(NodeReader& node) {
  node.ignore("stash_type");  // it is never less than float32 here
  return [first = node.integer("axis", -1),
          epsilon = node.real("epsilon", 1e-5F)](const Arguments& in) {
    const Tensor x = widened(in[0]);
    const Tensor mean_square = mean(x * x, axes_from(first, x), true);
    return as_dtype(x / sqrt(mean_square + epsilon) * widened(in[1]), in[1].dtype());
  };
}

/// An input with a number for each channel, which is axis 1 of the first input.
Tensor for_channels(const Arguments& in, std::size_t index) {
  const std::int64_t rank = in[0].ndim();
  Shape shape(std::max<std::int64_t>(rank - 1, 1), 1);
  if (rank > 1) shape[0] = in[0].shape(1);
  if (in[index].shape() != Shape{shape[0]}) {
    fail(ErrorKind::shape, "input ", index, " must have a number for each of ", shape[0],
         " channels, but is ", in[index].shape());
  }
  return reshape(as_dtype(in[index], compute_dtype(in[0].dtype())), shape);
}

Kernel read_batch_normalization(NodeReader& node) {
  node.ignore("momentum");
  if (node.flag("training_mode") || node.def.outputs.size() > 1)
    fail(ErrorKind::argument, "it is in training mode; export the model for inference");
  if (!node.flag("spatial", true)) fail(ErrorKind::argument, "spatial=0 is not supported");
  return [epsilon = node.real("epsilon", 1e-5F)](const Arguments& in) {
    const Tensor factor = for_channels(in, 1) / sqrt(for_channels(in, 4) + epsilon);
    return as_dtype((widened(in[0]) - for_channels(in, 3)) * factor + for_channels(in, 2),
                    in[0].dtype());
  };
}

Tensor normalized_in_groups(const Arguments& in, std::int64_t groups, double epsilon) {
  Tensor x = in[0];
  if (x.numel() == 0) return x;
  if (groups < 1 || x.shape(1) % groups != 0)
    fail(ErrorKind::shape, x.shape(1), " channels do not make ", groups, " groups");
  const auto [offset, centre, scale] =
      moments_from(2, reshape(x, {x.shape(0), groups, -1}), epsilon);
  return as_dtype(reshape(offset * scale, x.shape()) * for_channels(in, 1) + for_channels(in, 2),
                  x.dtype());
}

Kernel read_group_normalization(NodeReader& node) {
  node.ignore("stash_type");
  return [groups = node.required<std::int64_t>("num_groups"),
          epsilon = node.real("epsilon", 1e-5F)](const Arguments& in) {
    return normalized_in_groups(in, groups, epsilon);
  };
}

Kernel read_instance_normalization(NodeReader& node) {
  return [epsilon = node.real("epsilon", 1e-5F)](const Arguments& in) {
    return normalized_in_groups(in, in[0].shape(1), epsilon);
  };
}

/// As (batch, heads, sequence, size), from that or from (batch, sequence, heads * size).
Tensor by_heads(const Tensor& x, std::int64_t heads) {
  if (x.ndim() == 4) return x;
  if (x.ndim() != 3 || heads < 1 || x.shape(2) % heads != 0) {
    fail(ErrorKind::shape,
         "an input needs rank 4, or rank 3 and a number of heads that divides its ",
         "last axis, but is ", x.shape());
  }
  return transpose(reshape(x, {x.shape(0), x.shape(1), heads, x.shape(2) / heads}), {0, 2, 1, 3});
}

/// The reverse, into the rank and dtype of `model`.
Tensor laid_out_like(const Tensor& model, const Tensor& result) {
  Tensor y = as_dtype(result, model.dtype());
  if (model.ndim() == 4) return y;
  return reshape(transpose(y, {0, 2, 1, 3}), {y.shape(0), y.shape(2), y.shape(1) * y.shape(3)});
}

Kernel read_rotary_embedding(NodeReader& node) {
  return [is_interleaved = node.flag("interleaved"), heads = node.integer("num_heads", 0),
          given_width = node.integer("rotary_embedding_dim", 0)](const Arguments& in) {
    const Tensor x = widened(by_heads(in[0], heads));
    const std::int64_t width = given_width != 0 ? given_width : x.shape(3);
    const auto table = [&](std::size_t i) {
      const Tensor rows = in[3].defined() ? take(in[i], in[3]) : in[i];
      if (rows.ndim() != 3 || 2 * rows.shape(2) != width)
        fail(ErrorKind::shape, "its table ", in[i].shape(), " does not turn ", width, " elements");
      return unsqueeze(widened(rows), 1);
    };
    const auto [cosine, sine] = std::pair(table(1), table(2));
    const Tensor a = is_interleaved ? part_of(x, 3, 0, width, 2) : part_of(x, 3, 0, width / 2);
    const Tensor b = is_interleaved ? part_of(x, 3, 1, width, 2) : part_of(x, 3, width / 2, width);
    const Tensor pairs =
        stack({a * cosine - b * sine, a * sine + b * cosine}, is_interleaved ? 4 : 3);
    const Tensor turned = reshape(pairs, {x.shape(0), x.shape(1), x.shape(2), width});
    const Tensor rest = part_of(x, 3, width, x.shape(3));
    return laid_out_like(in[0], rest.numel() == 0 ? turned : concatenate({turned, rest}, 3));
  };
}

/// What the mask and causality add to the scores. Undefined if there is neither.
Tensor attention_bias(const Arguments& in, const Tensor& scores, bool is_causal) {
  constexpr double excluded = -std::numeric_limits<double>::infinity();
  const Tensor zero = in.registry.zeros({}, scores.dtype(), scores.device());
  const auto [queries, keys] = std::pair(scores.shape(2), scores.shape(3));
  Tensor bias = in[3];
  if (bias.defined()) {
    bias =
        bias.dtype() == DType::boolean ? where(bias, zero, excluded) : as_dtype(bias, zero.dtype());
    // A mask may stop short of the last keys, but an extent of 1 broadcasts.
    if (bias.ndim() != 0 && bias.shape(-1) != 1 && bias.shape(-1) < keys) {
      PadConfig amounts{Shape(bias.ndim()), Shape(bias.ndim())};
      amounts.high.back() = keys - bias.shape(-1);
      bias = pad(bias, amounts, excluded);
    }
  }
  if (!is_causal) return bias;
  const std::int64_t past = in[4].defined() ? in[4].shape(2) : 0;
  const Tensor future = triu(broadcast_in_dim(zero + excluded, {queries, keys}, {}), past + 1);
  return bias.defined() ? bias + future : future;
}

/// A query that may see no key gives zeros, as in PyTorch.
Tensor attention_weights(const Tensor& scores, const Tensor& bias) {
  if (!bias.defined() || scores.numel() == 0) return softmax(scores);
  const Tensor is_blind = equal(max(detach(bias), bias.ndim() != 0 ? Axes(-1) : Axes{}, true),
                                -std::numeric_limits<double>::infinity());
  const Tensor biased = scores + where(is_blind, 0, bias);
  if (biased.shape() != scores.shape())
    fail(ErrorKind::shape, "its mask ", bias.shape(), " does not broadcast to ", scores.shape());
  return where(is_blind, 0, softmax(biased));
}

/// Releases of ONNX differ on whether the soft cap comes before the mask, so that is refused.
Kernel read_attention(NodeReader& node) {
  node.ignore("qk_matmul_output_mode");  // for a fourth output
  node.ignore("softmax_precision");
  if (node.real("softcap", 0) != 0) fail(ErrorKind::argument, "its softcap is not supported");
  node.require_inputs(node.has_input(4) || node.has_input(5) ? 4 : 6, 6);
  return [is_causal = node.flag("is_causal"), scale = node.optional<double>("scale"),
          query_heads = node.integer("q_num_heads", 0),
          key_heads = node.integer("kv_num_heads", 0)](const Arguments& in) {
    const auto with_past = [&](std::size_t now, std::size_t past) {
      const Tensor latest = by_heads(in[now], key_heads);
      return in[past].defined() ? concatenate({in[past], latest}, 2) : latest;
    };
    const Tensor q = widened(by_heads(in[0], query_heads));
    const auto [k, v] = std::pair(with_past(1, 4), with_past(2, 5));
    if (k.shape(1) == 0 || q.shape(1) % k.shape(1) != 0)
      fail(ErrorKind::shape, q.shape(1), " heads of queries cannot share ", k.shape(1), " of keys");
    // The heads that share keys and values become the rows of one product.
    const auto shared_product = [](const Tensor& a, const Tensor& b) {
      const Shape grouped{a.shape(0), b.shape(1), a.shape(1) / b.shape(1) * a.shape(2), a.shape(3)};
      return reshape(matmul(reshape(a, grouped), as_dtype(b, a.dtype())),
                     {a.shape(0), a.shape(1), a.shape(2), b.shape(3)});
    };
    if (v.shape(1) != k.shape(1))
      fail(ErrorKind::shape, "its keys and values differ in their heads");
    const Tensor scaled = q * scale.value_or(1 / std::sqrt(q.shape(3)));
    const Tensor scores = shared_product(scaled, transpose(k, {0, 1, 3, 2}));
    const Tensor weights = attention_weights(scores, attention_bias(in, scores, is_causal));
    return Tensors{laid_out_like(in[0], shared_product(weights, v)), k, v};
  };
}

constexpr std::array layers = std::to_array<Operator>({
    {"Attention", 3, 6, read_attention, /*most_outputs=*/3},
    {"BatchNormalization", 5, 5, read_batch_normalization, /*most_outputs=*/5, /*first_opset=*/7},
    {"GroupNormalization", 3, 3, read_group_normalization, 1, /*first_opset=*/21},
    {"InstanceNormalization", 3, 3, read_instance_normalization},
    {"LayerNormalization", 2, 3, read_layer_normalization, /*most_outputs=*/3},
    {"RMSNormalization", 2, 2, read_rms_normalization},
    {"RotaryEmbedding", 3, 4, read_rotary_embedding},
});

}  // namespace

Operators layer_operators() { return layers; }

}  // namespace tl::onnx
