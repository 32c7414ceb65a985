#include "comparison.hpp"
#include "random_program.hpp"

namespace test {
namespace {

Tensors on_device(Tensors tensors) {
  for (Tensor& tensor : tensors) tensor = with_same_layout(tensor);
  return tensors;
}

TEST_CASE("random programs give the same values and gradients on the device, fused or not") {
  // Each group is a kernel to compile.
  const unsigned count = device_name() != "cuda" || is_sweep() ? 40 : 2;
  for (unsigned seed = 0; seed < count; ++seed) {
    CAPTURE(seed);
    RandomProgram program(
        seed,
        seed % 3 == 2 && device_dtypes().contains(DType::float16) ? DType::float16 : DType::float32,
        3 + seed, 3, 8);
    program.widest = widest_float();
    CHECK_EQ(change_from_fusing(program, on_device(program.inputs)), "");
  }
}

TEST_CASE("a fused group may have more inputs and outputs than a kernel can") {
  Tensors inputs;
  for (int i = 0; i < 20; ++i) inputs.push_back(floats({static_cast<float>(i), 1}).to(device()));
  const auto totals = tl::fuse([&] {
    Tensors list{inputs[0]};
    for (const Tensor& input : inputs) list.push_back(list.back() + input);
    for (int i = 0; i < 20; ++i) list.push_back(list.back() + 1);
    return list;
  })();
  CHECK_VALUES(totals[10], {45, 11});
  CHECK_VALUES(totals.back(), {210, 41});
}

TEST_CASE("a plain number beside a half type stays a float32 there too") {
  if (!device_dtypes().contains(DType::float16)) return;
  const Tensor x = standard().full({3}, 2048, DType::float16, device());
  CHECK_VALUES(x * 1e-8, Numbers(3, 344 * 0x1p-24));
  CHECK_VALUES(tl::fuse([&] { return x * 0x1p-16 * 131072; })(), Numbers(3, 4096));
}

}  // namespace
}  // namespace test
