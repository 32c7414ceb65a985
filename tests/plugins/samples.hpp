#pragma once

#include <vector>

#include "support.hpp"

namespace test {

/// One way to call an op.
struct Sample {
  std::vector<tl::Shape> shapes;  ///< of its inputs
  tl::Attributes attributes;
  std::pair<int, int> indices{};  ///< the range of an integer input's values
};

/// Calls whose main operand is about m by n. An op that is not listed gets every input in that
/// shape, and fails the tests until it is listed if that does not suit it.
std::vector<Sample> samples_for(const tl::OpDescription& op, DType dtype, std::int64_t m,
                                std::int64_t n);

/// One op, dtype and sample.
struct Subject {
  const tl::OpDescription& op;
  DType dtype;
  Sample sample;
  std::mt19937& random;

  /// Inside every op's domain, and with no zero divisor.
  Tensor elements(std::size_t input, tl::Dims shape) const {
    const tl::DTypes own = op.inputs[std::min(input, op.inputs.size() - 1)].dtypes;
    if (own.contains(DType::int32)) {
      return random_tensor(random, shape, DType::int32, sample.indices.first,
                           sample.indices.second);
    }
    const bool whole = tl::dtypes::integers.contains(dtype);
    return random_tensor(random, shape, own.empty() ? dtype : DType::boolean, whole ? 1 : 0.2,
                         whole ? 9 : 2);
  }

  Tensors inputs() const {
    Tensors list;
    for (const tl::Shape& shape : sample.shapes) list.push_back(elements(list.size(), shape));
    return list;
  }

  Tensor operator()(const Tensors& inputs) const {
    return tl::call(op.full_name().c_str(), inputs, sample.attributes);
  }

  /// The result, and the gradients if it has any.
  Tensors with_gradients(const tl::Registry& registry, const Tensors& inputs) const {
    auto context = tl::OpContext::with_grad();
    const Tensor output = registry.execute(op.name, inputs, context, sample.attributes);
    if (!tl::dtypes::inexact.contains(output.dtype())) return {output};
    Tensors results = registry.backward(op.name, output, inputs, context);
    std::erase_if(results, [](const Tensor& gradient) { return !gradient.defined(); });
    results.push_back(output);
    return results;
  }
};

void for_each_op(tl::DTypes dtypes, std::int64_t rows, std::int64_t columns,
                 const std::function<void(const Subject&)>& check);

}  // namespace test
