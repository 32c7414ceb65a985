// Every op that the device has gives the CPU's results and gradients. The ops come from the
// registry, so a new one cannot be left out.

#include <algorithm>

#include "comparison.hpp"

namespace test {
namespace {

bool runs_on_device(const tl::OpDescription& op) {
  const auto kernels = standard().kernels(op.full_name());
  // A rehearsal on the CPU takes the ops that a card would.
  const std::string device = device_name() == "cpu" ? "cuda" : device_name();
  return std::any_of(kernels.begin(), kernels.end(), [&](const tl::KernelDescription& kernel) {
    return kernel.device == "any" || kernel.device == device;
  });
}

std::size_t number_of(const tl::OpDescription& op) {
  const auto names = standard().list_ops();
  return std::find(names.begin(), names.end(), op.full_name()) - names.begin();
}

/// Each elementwise op, dtype and layout is a kernel to compile. So the usual run gives each op
/// float32 and one other dtype, and the ops take turns at the dtypes and the cards.
bool is_sampled(const Subject& subject) {
  if (is_sweep() || device_name() != "cuda" || subject.op.form != "elementwise") return true;
  std::vector<DType> others;
  std::copy_if(tl::every_dtype.begin(), tl::every_dtype.end(), std::back_inserter(others),
               [&](DType dtype) {
                 return subject.op.kernels[0].dtypes.contains(dtype) && dtype != DType::float32;
               });
  return subject.dtype == DType::float32 ||
         subject.dtype == others[number_of(subject.op) * 7 % others.size()];
}

/// Such an op gets whole numbers, whose sums are exact in any order.
bool sums_in_its_own_order(const tl::OpDescription& op) {
  return op.plugin == "linalg" || op.name == "cumsum";
}

Tolerance tolerance_for(const tl::OpDescription& op) {
  // The vault computes with the CPU's own functions, so any difference is the trace's.
  if (device_name() == "vault" || device_name() == "cpu") return {};
  if (op.form == "elementwise") return {16};
  if (sums_in_its_own_order(op)) return exact_sums;
  if (op.plugin == "reduce") return {8};
  if (op.plugin == "activations" || op.plugin == "norms" || op.name == "variance") return {8, 4};
  return op.name == "scatter" ? Tolerance{4} : Tolerance{};  // the CPU fuses complex products
}

void compare(const Subject& subject, const Tensors& inputs, Tolerance tolerance) {
  for (std::size_t i = 0; i < devices().size(); ++i) {
    const bool is_its_turn =
        subject.op.form == "elementwise" ? i == number_of(subject.op) % devices().size() : i == 0;
    if (is_sweep() || is_its_turn) {
      check_against_cpu(subject.op.full_name(), inputs, subject.sample.attributes, tolerance,
                        devices()[i]);
    }
  }
}

Tensor operand(const Subject& subject, std::size_t input, tl::Dims shape) {
  return sums_in_its_own_order(subject.op) ? whole_numbers(subject.random, shape, subject.dtype)
                                           : subject.elements(input, shape);
}

void for_each_sampled_op(tl::DTypes dtypes, std::int64_t rows, std::int64_t columns,
                         const std::function<void(const Subject&)>& check) {
  for_each_op(tl::DTypes(dtypes.bits & device_dtypes().bits), rows, columns, [&](Subject subject) {
    for (tl::NamedValue& attribute : subject.sample.attributes) {
      if (attribute.name == "to" && device_dtypes() != tl::dtypes::all)
        attribute.value = subject.op.name == "cast" ? DType::float32 : subject.dtype;
    }
    if (runs_on_device(subject.op) && is_sampled(subject)) check(subject);
  });
}

TEST_CASE("contiguous inputs of an odd size") {
  for_each_sampled_op(tl::dtypes::all, 7, 37, [](const Subject& subject) {
    Tensors inputs;
    for (const tl::Shape& shape : subject.sample.shapes)
      inputs.push_back(operand(subject, inputs.size(), shape));
    compare(subject, inputs, tolerance_for(subject.op));
  });
}

TEST_CASE("strided, reversed and broadcast views") {
  for_each_sampled_op(tl::dtypes::all, 5, 16, [](const Subject& subject) {
    const bool compiles =
        subject.op.form == "elementwise" && device_name() == "cuda" && !is_sweep();
    if (compiles && subject.dtype != DType::float32) return;
    for (int round = 0; round < (compiles ? 1 : 3); ++round) {
      Tensors views;
      for (tl::Shape shape : subject.sample.shapes) {
        if (subject.op.form == "elementwise" && views.size() == 1) shape[subject.random() % 2] = 1;
        views.push_back(random_view(subject.random, shape, [&](tl::Dims storage) {
          return operand(subject, views.size(), storage);
        }));
      }
      Tolerance tolerance = tolerance_for(subject.op);
      if (views.size() > 1 && tolerance.ulps > 0)
        tolerance.of_at_least = 16;  // a gradient is summed
      compare(subject, views, tolerance);
    }
  });
}

TEST_CASE("empty inputs") {
  for_each_sampled_op(tl::dtypes::all, 2, 0,
                      [](const Subject& subject) { compare(subject, subject.inputs(), {}); });
}

TEST_CASE("special values, in every combination") {
  const Numbers specials{0,    -0.0, 1,     -1,    0.5,  -2.5,  3,      -3,  17,   -17, 88,
                         -104, 1e-8, 1e-40, -1e30, 3e38, 1e300, 1e-310, inf, -inf, nan};
  for_each_sampled_op(tl::dtypes::floats, 1, 1, [&](const Subject& subject) {
    if (subject.op.form != "elementwise") return;
    const auto arity = std::ssize(subject.op.inputs);
    const tl::Shape grid(arity, std::ssize(specials));
    Tensors inputs;
    for (const tl::InputDescription& input : subject.op.inputs) {
      tl::Shape strides(arity);
      strides[inputs.size()] = 1;
      inputs.push_back(tl::copy_as(doubles(specials).view(grid, strides),
                                   input.dtypes.empty() ? subject.dtype : DType::boolean));
    }
    compare(subject, inputs, tolerance_for(subject.op));
  });
}

TEST_CASE("integers at their limits") {
  for_each_sampled_op(tl::dtypes::integers, 1, 1, [&](const Subject& subject) {
    if (subject.op.form != "elementwise") return;
    const bool is_signed =
        tl::dtypes::signed_integers.contains(subject.dtype);  // or its least is a zero divisor
    const Tensor limits =
        tl::concatenate({tl::cast(doubles({is_signed ? -inf : 3, inf}), subject.dtype),
                         tl::cast(integers({-1, 1, 2, -7, 63}), subject.dtype)});
    const tl::Shape grid(subject.op.inputs.size(), limits.numel());
    Tensors inputs;
    for (const tl::InputDescription& input : subject.op.inputs) {
      tl::Shape strides(grid.size());
      strides[inputs.size()] = 1;
      inputs.push_back(tl::copy_as(limits.view(grid, strides),
                                   input.dtypes.empty() ? subject.dtype : DType::boolean));
    }
    compare(subject, inputs, {});
  });
}

TEST_CASE("casts between dtypes") {
  const Tensor reals =
      doubles({0, -0.0, 1, -1.5, 2.5, 255.9, -129, 65519.99, 65520, 3e9, 1e19, -1e19, 1e39, 1e-8,
               1 + 0x1p-11 + 0x1p-40, 1 + 0x1p-8 + 0x1p-40, inf, -inf, nan});
  const Tensor wholes = integers({0, -1, 200, 2049, (1 << 24) + (1 << 16) + 1,
                                  (1LL << 62) + (1LL << 54) + 1, INT64_MIN, INT64_MAX});
  for (std::size_t pair = 0; const DType from : tl::every_dtype) {
    const Tensor x = tl::cast(tl::dtypes::integers.contains(from) ? wholes : reals, from);
    for (const DType to : tl::every_dtype) {
      const tl::DTypes held = device_dtypes() | DType::int64;
      if (!held.contains(from) || !held.contains(to)) continue;
      const bool rounds_twice_if_careless =
          tl::size_of(from) == 8 && tl::dtypes::halves.contains(to);
      if (pair++ % 7 != 0 && !rounds_twice_if_careless && device_name() == "cuda" && !is_sweep())
        continue;
      CAPTURE(from);
      CAPTURE(to);
      CHECK_EQ(disagreement(tl::cast(x.to(device()), to), tl::cast(x, to)), "");
    }
  }
}

TEST_CASE("running sums of each length") {
  for (const std::int64_t length : {1, 2, 3, 4, 5, 8, 1023}) {
    Numbers triangular;
    for (std::int64_t i = 0; i < length; ++i) triangular.push_back(0.5 * i * (i + 1));
    CHECK_VALUES(tl::cumsum(standard().arange(length, DType::float32).to(device())), triangular);
  }
}

TEST_CASE("a prepared call writes to buffers on the device, in any order") {
  const tl::Device& place = device();
  const Tensor x = tl::transpose(standard().arange(6.0).view({2, 3}, {3, 1}).to(place));
  const Tensor y = tl::transpose(standard().zeros({2, 3}, DType::float32, place));
  const Tensor gradient = standard().zeros({3, 2}, DType::float32, place);
  const tl::PreparedOp mul = standard().prepare("mul");
  mul.forward({x, x}, {y});
  mul.backward({y}, {x, x}, {}, {gradient, std::nullopt});
  CHECK_VALUES(y, {0, 9, 1, 16, 4, 25});
  CHECK_VALUES(gradient, {0, 27, 1, 64, 8, 125});
  standard().prepare("reverse", {{"axes", 1}}).forward({x}, {y});
  CHECK_VALUES(y, {3, 0, 4, 1, 5, 2});
  CHECK_REFUSED(argument, "cannot run in place", mul.forward({x, y}, {y}));
  if (device_name() == "cpu") return;
  CHECK_REFUSED(device, "on cpu, but its result", mul.forward({x, x}, {standard().zeros({3, 2})}));
  if (device_name() == "cuda") return;
  CHECK_REFUSED(device, "cannot use a caller's stream or scratch memory",
                mul.forward({x, x}, {y}, {.scratch = std::pmr::new_delete_resource()}));
}

}  // namespace
}  // namespace test
