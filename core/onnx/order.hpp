#pragma once

// Which names a node needs, and so in which order nodes can run.

#include "model.hpp"

namespace tl::onnx {

/// Its inputs, and what its graphs take from around them.
std::set<std::string> names_read(const NodeDef& node);

/// Those that a graph takes from the graphs around it.
std::set<std::string> outer_names(const GraphDef& graph);

/// The file's order, wherever that is sound. Fails if nodes wait for one another.
std::vector<NodeDef*> running_order(GraphDef& graph);

}  // namespace tl::onnx
