// Round trips. tests/host/test_files.py checks the formats against NumPy, and damaged files.

#include "tl/files.hpp"

#include "support.hpp"

namespace test {
namespace {

std::vector<std::string> archives() {
  if (TL_NPZ) return {"a.safetensors", "a.NPZ"};
  CHECK_REFUSED(file, "this build has no .npz", tl::save("a.npz", floats({1})));
  return {"a.safetensors"};
}

TEST_CASE("every dtype and layout survives each format that can hold it") {
  const TemporaryFolder folder;
  std::mt19937 random(1);
  std::vector<std::string> names = archives();
  names.emplace_back("a.npy");
  for (const std::string& name : names) {
    const auto path = folder.path() / name;
    const DType unsupported = name == "a.safetensors" ? DType::complex128 : DType::bfloat16;
    for (const DType dtype : tl::every_dtype) {
      CAPTURE(name);
      CAPTURE(dtype);
      const Tensor x = random_tensor(random, {6}, dtype, 0, 100);
      if (dtype == unsupported) {
        const std::string before = folder.read(name);
        CHECK_REFUSED(dtype, "cannot hold", tl::save(path, x));
        CHECK(folder.read(name) == before);
        continue;
      }
      for (const Tensor& view :
           {x.view({}, {}), x.view({2, 0}, {1, 1}), x.view({3, 2}, {-1, 3}, 2)}) {
        tl::save(path, view);
        CHECK(same_bits(tl::load(standard(), path), view));
      }
    }
  }
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == std::ssize(names));
}

TEST_CASE("names stay text, and an archive may be empty") {
  const TemporaryFolder folder;
  const std::string odd = "a \"b\"\\/é.npy";
  for (const std::string& name : archives()) {
    const auto path = folder.path() / name;
    tl::save(path, {{odd, floats({1})}, {"b", floats({2})}});
    CHECK(tl::load_all(standard(), path)[0].name == odd);
    CHECK_REFUSED(file, "holds 2 arrays", tl::load(standard(), path));
    CHECK_REFUSED(argument, "two arrays are named",
                  tl::save(path, {{"a", floats({1})}, {"a", floats({2})}}));
    tl::save(path, std::vector<tl::NamedTensor>());
    CHECK(tl::load_all(standard(), path).empty());
  }
}

}  // namespace
}  // namespace test
