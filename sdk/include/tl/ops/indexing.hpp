#pragma once

#include <string>

#include "tl/call.hpp"
#include "tl/ops/axes.hpp"

namespace tl {

/// An integer tensor, a list such as `{2, 0}`, or one number.
struct Indices {
  Indices(Tensor tensor) : value(std::move(tensor)) {}
  Indices(std::initializer_list<std::int64_t> list) : value(list) {}
  Indices(Shape list) : value(std::move(list)) {}
  Indices(WholeNumber auto index) : value(index) {}
  Value value;
};

inline Tensor take(const Tensor& x, const Indices& indices, Axis axis = 0) {
  return call("indexing.take", {x, indices.value}, {{"axis", axis.number}});
}
inline Tensor dynamic_slice(const Tensor& x, const Indices& starts, const Shape& sizes) {
  return call("indexing.dynamic_slice", {x, starts.value}, {{"sizes", sizes}});
}
inline Tensor dynamic_update_slice(const Tensor& x, const Tensor& update, const Indices& starts) {
  return call("indexing.dynamic_update_slice", {x, update, starts.value});
}

struct GatherConfig {
  Shape offset_dims{};  ///< the result's axes that run within a slice
  Shape
      collapsed_slice_dims{};  ///< x's axes on which a slice has size 1, and that the result lacks
  Shape start_index_map{};     ///< x's axis for each number of an index vector
  std::int64_t index_vector_dim =
      -1;  ///< the axis of `indices` that holds the vectors; its rank, if each is one number
  Shape slice_sizes{};  ///< one for each axis of x
};

inline Tensor gather(const Tensor& x, const Indices& indices, const GatherConfig& config) {
  return call("indexing.gather", {x, indices.value},
              {{"offset_dims", config.offset_dims},
               {"collapsed_slice_dims", config.collapsed_slice_dims},
               {"start_index_map", config.start_index_map},
               {"index_vector_dim", config.index_vector_dim},
               {"slice_sizes", config.slice_sizes}});
}

/// The first four are GatherConfig's, with the updates in place of its result.
struct ScatterConfig {
  Shape update_window_dims{};
  Shape inserted_window_dims{};
  Shape scatter_dims_to_operand_dims{};
  std::int64_t index_vector_dim = -1;
  std::string combine = "add";  ///< or "replace", "mul", "min", "max"
};

inline Tensor scatter(const Tensor& x, const Indices& indices, const Tensor& updates,
                      const ScatterConfig& config) {
  return call("indexing.scatter", {x, indices.value, updates},
              {{"update_window_dims", config.update_window_dims},
               {"inserted_window_dims", config.inserted_window_dims},
               {"scatter_dims_to_operand_dims", config.scatter_dims_to_operand_dims},
               {"index_vector_dim", config.index_vector_dim},
               {"combine", config.combine}});
}

}  // namespace tl
