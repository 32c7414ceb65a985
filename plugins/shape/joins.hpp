#pragma once

#include <string>
#include <tl/custom_op.hpp>

namespace shape {

/// Lays its parts one after another along an axis, which is new if `NewAxis`.
template <bool NewAxis>
class Join : public tl::CustomGradientOp {
 public:
  void declare(tl::OpSchema& schema) const override {
    schema.summary = NewAxis ? "the parts, all of one shape, joined along a new axis"
                             : "the parts joined along an axis; their other extents must agree";
    schema.inputs = {{.name = "parts", .variadic = true, .read_by_backward = false}};
    schema.attributes = {{"axis", 0}};
    schema.samples = {{.shapes = {{3, 4}, {3, 4}, {3, 4}}, .attributes = {{"axis", -1}}}};
  }

  tl::Tensors compose(const tl::Tensors& parts, tl::OpContext& context) const override {
    const std::size_t axis = axis_of(parts, context);
    const tl::Tensor whole = tl::empty_like(parts[0], joined_shape(parts, axis), parts[0].dtype());
    for (std::size_t i = 0; const tl::Tensor& place : split(whole, parts, axis)) {
      tl::MutableTensor(place).copy_from(parts[i++]);
    }
    return {whole};
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& parts,
                       const tl::OpContext& context) const override {
    return split(upstream[0], parts, axis_of(parts, context));
  }

 private:
  static std::size_t axis_of(const tl::Tensors& parts, const tl::OpContext& context) {
    if (!NewAxis && parts[0].ndim() == 0) {
      tl::fail(tl::ErrorKind::rank, "parts of rank 0 have no axis to join along; use stack");
    }
    return tl::resolve_axis(context.attribute<std::int64_t>("axis"),
                            parts[0].ndim() + (NewAxis ? 1 : 0), "a result");
  }

  static tl::Shape joined_shape(const tl::Tensors& parts, std::size_t axis) {
    tl::Shape shape = parts[0].shape();
    std::int64_t total = 0;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const tl::Dims own = parts[i].shape();
      if (!NewAxis && own.size() == shape.size()) shape[axis] = own[axis];
      if (own != shape) {
        tl::fail(own.size() != shape.size() ? tl::ErrorKind::rank : tl::ErrorKind::shape,
                 NewAxis ? "shapes differ" : "shapes differ outside axis " + std::to_string(axis),
                 ": parts[0] is ", parts[0].shape(), ", parts[", i, "] is ", own);
      }
      if (__builtin_add_overflow(total, NewAxis ? 1 : own[axis], &total)) {
        tl::fail(tl::ErrorKind::shape, "the result is too large: its size overflows");
      }
    }
    if (NewAxis) shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), 0);
    shape[axis] = total;
    return shape;
  }

  /// Each part's place in the whole.
  static tl::Tensors split(const tl::Tensor& whole, const tl::Tensors& parts, std::size_t axis) {
    tl::Shape strides = whole.strides();
    if (NewAxis) strides.erase(strides.begin() + static_cast<std::ptrdiff_t>(axis));
    tl::Tensors places;
    for (std::int64_t start = 0; const tl::Tensor& part : parts) {
      places.push_back(whole.view(part.shape(), strides, start * whole.strides()[axis]));
      start += NewAxis ? 1 : part.shape()[axis];
    }
    return places;
  }
};

struct Concatenate : Join<false> {
  std::string name() const override { return "concatenate"; }
};

struct Stack : Join<true> {
  std::string name() const override { return "stack"; }
};

}  // namespace shape
