// What holds for every op. The ops come from the registry, so a new one cannot be left out.

#include <algorithm>

#include "samples.hpp"

namespace test {
namespace {

bool all_same_bits(const Tensors& a, const Tensors& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), same_bits);
}

TEST_CASE("strided, reversed and broadcast views give the bits of their copies") {
  for_each_op(tl::dtypes::all, 7, 37, [](const Subject& subject) {
    for (int round = 0; round < 3; ++round) {
      Tensors views;
      Tensors copies;
      for (const tl::Shape& shape : subject.sample.shapes) {
        views.push_back(random_view(subject.random, shape, [&](tl::Dims storage) {
          // BLAS sums in an order that depends on the layout, so its sums here are exact.
          return subject.op.plugin == "linalg"
                     ? whole_numbers(subject.random, storage, subject.dtype)
                     : subject.elements(views.size(), storage);
        }));
        copies.push_back(views.back().contiguous());
      }
      CHECK(all_same_bits(subject.with_gradients(standard(), views),
                          subject.with_gradients(standard(), copies)));
    }
  });
}

TEST_CASE("empty inputs are ordinary") {
  for_each_op(tl::dtypes::all, 2, 0, [](const Subject& subject) {
    const Tensors results = subject.with_gradients(standard(), subject.inputs());
    if (subject.op.plugin == "linalg") {
      CHECK(same_bits(results.back(), tl::zeros_like(results.back())));
    } else if (subject.op.name == "pad" || subject.op.name == "concatenate") {
      CHECK(results.back().shape() == tl::Shape{2, 1});
    } else {
      for (const Tensor& result : results) CHECK(result.numel() == 0);
    }
  });
}

TEST_CASE("an element's bits depend on neither its position nor its neighbours") {
  for_each_op(DType::float32 | DType::float64, 5, 7, [](const Subject& subject) {
    if (subject.op.form != "elementwise") return;
    Tensors inputs = subject.inputs();
    // These send their whole vector down the paths for rare values.
    const Tensor rare = tl::cast(doubles({1, -1, 1e30, 0, 1, 1, 1}), subject.dtype);
    for (Tensor& input : inputs) {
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
  for_each_op(tl::dtypes::complexes, 1, 19, [](const Subject& subject) {
    if (subject.op.form != "elementwise") return;
    const Tensors inputs = subject.inputs();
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
  for_each_op(DType::float32 | DType::float16, 9001, 9, [&](const Subject& subject) {
    Tensors inputs = subject.inputs();
    if (inputs.size() > 1 && subject.op.form == "elementwise")
      inputs.back() = inputs.back().view({9}, {1});
    Tensors same;
    for (const Tensor& input : inputs)
      same.push_back(serial.wrap(input.bytes(), input.dtype(), input.shape()));
    CHECK(all_same_bits(subject.with_gradients(standard(), inputs),
                        subject.with_gradients(serial, same)));
  });
}

TEST_CASE("the half types give float32's result, rounded") {
  for_each_op(tl::dtypes::halves, 50, 50, [](const Subject& subject) {
    // Reductions and scatter round once from float64, and a cast has its own dtype.
    if (subject.op.form != "elementwise" && subject.op.plugin != "activations" &&
        subject.op.plugin != "linalg")
      return;
    const Tensors inputs = subject.inputs();
    Tensors wide;
    for (const Tensor& input : inputs)
      wide.push_back(tl::cast(input, compute_dtype(input.dtype())));
    const Tensor want = subject(wide);
    CHECK(same_bits(subject(inputs),
                    want.dtype() == DType::boolean ? want : tl::cast(want, subject.dtype)));
  });
}

TEST_CASE("every derivative passes gradcheck") {
  for_each_op(DType::float64 | DType::complex128, 4, 3, [](const Subject& subject) {
    const Tensors inputs = subject.inputs();
    if (!tl::dtypes::inexact.contains(subject(inputs).dtype()) ||
        subject.op.derivative == "stopped")
      return;
    CHECK(tl::gradcheck(std::cref(subject), inputs,
                        {.relative_tolerance = 1e-7, .absolute_tolerance = 1e-8})
              .mismatch == "");
  });
}

}  // namespace
}  // namespace test
