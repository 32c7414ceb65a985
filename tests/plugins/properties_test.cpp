// What holds for every op. The ops come from the registry, so a new one cannot be left out.

#include <algorithm>

#include "support.hpp"

namespace test {
namespace {

struct Subject {
  const tl::OpDescription& op;
  DType dtype;
  tl::Attributes attributes;

  /// Inside every op's domain, and with no zero divisor.
  Tensors inputs(std::mt19937& random, tl::Dims shape) const {
    Tensors list;
    for (const auto& input : op.inputs) {
      const bool whole = tl::dtypes::integers.contains(dtype);
      list.push_back(random_tensor(random, shape, input.dtypes.empty() ? dtype : DType::boolean,
                                   whole ? 1 : 0.2, whole ? 9 : 2));
    }
    return list;
  }

  Tensor operator()(const Tensors& inputs) const {
    return tl::call(op.full_name().c_str(), inputs, attributes);
  }

  /// The result, and the gradients if it has any.
  Tensors with_gradients(const tl::Registry& registry, const Tensors& inputs) const {
    auto context = tl::OpContext::with_grad();
    const Tensor output = registry.execute(op.name, inputs, context, attributes);
    if (!tl::dtypes::inexact.contains(output.dtype())) return {output};
    Tensors results = registry.backward(op.name, output, inputs, context);
    std::erase_if(results, [](const Tensor& gradient) { return !gradient.defined(); });
    results.push_back(output);
    return results;
  }
};

void for_each_op(tl::DTypes dtypes,
                 const std::function<void(const Subject&, std::mt19937&)>& check) {
  for (const std::string& name : standard().list_ops()) {
    const tl::OpDescription& op = standard().get(name);
    for (const DType dtype : tl::every_dtype) {
      if (!dtypes.contains(dtype) || !op.kernels[0].dtypes.contains(dtype)) continue;
      Subject subject{op, dtype};
      for (const auto& attribute : op.attributes) {
        if (attribute.name == "to") subject.attributes.push_back({"to", DType::complex128});
        if (attribute.name == "axes" || attribute.name == "axis")
          subject.attributes.push_back({attribute.name, 0});
      }
      CAPTURE(name);
      CAPTURE(dtype);
      std::mt19937 random(3);
      check(subject, random);
    }
  }
}

bool all_same_bits(const Tensors& a, const Tensors& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), same_bits);
}

TEST_CASE("transposed, reversed and broadcast views give the bits of their copies") {
  for_each_op(tl::dtypes::all, [](const Subject& subject, std::mt19937& random) {
    const std::vector<std::pair<tl::Shape, std::int64_t>> layouts{
        {{1, 7}, 0}, {{-37, -1}, 258}, {{0, 2}, 3}, {{1, 0}, 0}, {{0, 0}, 5}, {{40, 1}, 1}};
    for (int round = 0; round < 3; ++round) {
      Tensors views;
      Tensors copies;
      for (const Tensor& storage : subject.inputs(random, {300})) {
        const auto& [strides, offset] = layouts[random() % layouts.size()];
        copies.push_back(views.emplace_back(storage.view({7, 37}, strides, offset)).contiguous());
      }
      CHECK(all_same_bits(subject.with_gradients(standard(), views),
                          subject.with_gradients(standard(), copies)));
    }
  });
}

TEST_CASE("empty inputs are ordinary") {
  for_each_op(tl::dtypes::all, [](const Subject& subject, std::mt19937& random) {
    for (const Tensor& result :
         subject.with_gradients(standard(), subject.inputs(random, {2, 0}))) {
      CHECK(result.numel() == 0);
    }
  });
}

TEST_CASE("an element's bits depend on neither its position nor its neighbours") {
  for_each_op(DType::float32 | DType::float64, [](const Subject& subject, std::mt19937& random) {
    if (subject.op.form != "elementwise") return;
    Tensors inputs = subject.inputs(random, {35});
    // These send their whole vector down the paths for rare values.
    const Tensor rare = tl::cast(doubles({1, -1, 1e30, 0, 1, 1, 1}), subject.dtype);
    for (Tensor& input : inputs) {
      input = input.view({5, 7}, {7, 1});
      if (input.dtype() == subject.dtype) input = input * rare;
    }
    const Numbers together = values(subject(inputs));
    for (std::int64_t i = 0; i < 35; ++i) {
      Tensors alone;
      for (const Tensor& input : inputs) alone.push_back(input.view({}, {}, i));
      CHECK_VALUES(subject(alone), {together[i]});
    }
  });
}

TEST_CASE("nor do a complex element's") {
  for_each_op(tl::dtypes::complexes, [](const Subject& subject, std::mt19937& random) {
    if (subject.op.form != "elementwise") return;
    const Tensors inputs = subject.inputs(random, {19});
    const Tensor together = subject(inputs);
    for (std::int64_t i = 0; i < 19; ++i) {
      Tensors alone;
      for (const Tensor& input : inputs) alone.push_back(input.view({}, {}, i));
      CHECK(same_bits(subject(alone), together.view({}, {}, i)));
    }
  });
}

TEST_CASE("the thread count changes no bit") {
  const auto serial = tl::Registry::with_standard_ops({.threads = 1});
  for_each_op(DType::float32 | DType::float16, [&](const Subject& subject, std::mt19937& random) {
    Tensors inputs = subject.inputs(random, {9001, 9});
    if (inputs.size() > 1) inputs.back() = inputs.back().view({9}, {1});
    Tensors same;
    for (const Tensor& input : inputs)
      same.push_back(serial.wrap(input.bytes(), input.dtype(), input.shape()));
    CHECK(all_same_bits(subject.with_gradients(standard(), inputs),
                        subject.with_gradients(serial, same)));
  });
}

TEST_CASE("the half types give float32's result, rounded") {
  for_each_op(tl::dtypes::halves, [](const Subject& subject, std::mt19937& random) {
    if (subject.op.form != "elementwise") return;
    const Tensors inputs = subject.inputs(random, {2500});
    Tensors wide;
    for (const Tensor& input : inputs)
      wide.push_back(tl::cast(input, compute_dtype(input.dtype())));
    const Tensor want = subject(wide);
    CHECK(same_bits(subject(inputs),
                    want.dtype() == DType::boolean ? want : tl::cast(want, subject.dtype)));
  });
}

/// The real inner product, under which a complex gradient is the direction of steepest ascent.
double dot(const Tensor& a, const Tensor& b) {
  return tl::sum(tl::real(tl::conj(a) * b)).item<double>();
}

TEST_CASE("gradients match finite differences") {
  for_each_op(DType::float64 | DType::complex128, [](const Subject& subject, std::mt19937& random) {
    const Tensors inputs = subject.inputs(random, {4, 3});
    const Tensor output = subject(inputs);
    if (!tl::dtypes::inexact.contains(output.dtype()) || subject.op.derivative == "stopped") return;
    const Tensor upstream = random_tensor(random, output.shape(), output.dtype(), -1, 1);
    const Tensors gradients =
        standard().backward(subject.op.name, upstream, inputs, {}, subject.attributes);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].dtype() == DType::boolean) continue;
      const Tensor direction = random_tensor(random, inputs[i].shape(), subject.dtype, -1, 1);
      const auto moved = [&](double step) {
        Tensors shifted = inputs;
        shifted[i] += direction * step;
        return dot(upstream, subject(shifted));
      };
      CHECK(dot(gradients[i], direction) ==
            doctest::Approx((moved(1e-6) - moved(-1e-6)) / 2e-6).epsilon(1e-7));
    }
  });
}

}  // namespace
}  // namespace test
