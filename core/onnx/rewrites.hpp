#pragma once

// Changes to a graph's definition before it is imported.

#include "model.hpp"

namespace tl::onnx {

/// A function's body for one call, with that node's attributes, and without the inputs that it
/// leaves out. `node_count` grows by the number of nodes that were copied.
GraphDef instantiate(const FunctionDef& function, const NodeDef& call, std::size_t& node_count);

/// The op that takes one part of a split. It is not ONNX's.
inline constexpr const char* part_of_split = "SplitToSequence+SequenceAt";

/// tl has no sequences, but PyTorch's exporter writes `chunk` and `unbind` as one that is only
/// indexed. Each such SequenceAt becomes a `part_of_split`.
void bypass_split_sequences(GraphDef& graph);

}  // namespace tl::onnx
