#include "support.hpp"

namespace test {
namespace {

TEST_CASE("a plugin of ABI version 1 runs, from the manifest that was written for it") {
  const TemporaryFolder folder;
  std::filesystem::copy(TL_FIXTURE_PLUGINS, folder.path());
  std::filesystem::remove(folder.path() / "plain_c.json");
  std::filesystem::copy(TL_TESTS_FOLDER "/abi/v1/plain_c.json", folder.path());
  auto registry = tl::Registry::with_standard_ops();
  registry.load_plugins(folder.path());
  const Tensor x = registry.tensor<double>({2, 9, -1, 4});
  CHECK_VALUES(registry.call("spread", {x}), {10});
  CHECK_VALUES(slopes("spread", {x.view({4}, {-1}, 3)}, {{"scale", 2}})[0], {0, -2, 2, 0});
  CHECK_REFUSED(shape, "[spread] x is empty", registry.call("spread", {x.view({0}, {1})}));
  CHECK_VALUES(registry.call("triple", {registry.tensor<float>({1, -2})}), {3, -6});
  CHECK_VALUES(slopes("triple", {registry.tensor<float>({1, -2})})[0], {3, 3});
  CHECK_REFUSED(argument, "write activations.relu or plain_c.relu", registry.call("relu", {x}));
  CHECK_REFUSED(plugin, "status 99 and no message", registry.call("plain_c.relu", {x}));
  CHECK_VALUES(tl::relu(x), {2, 9, 0, 4});
}

TEST_CASE("a plugin from a later SDK runs, unless it requires what the host lacks") {
  tl::Registry registry;
  registry.load_plugins(TL_FIXTURE_PLUGINS);
  const Tensor year = registry.scalar(2000.0);
  CHECK_REFUSED(plugin, "it requires 'warp/9', which this host lacks; upgrade tl",
                registry.call("demanding.later", {year}));
  CHECK_VALUES(registry.call("future.later", {year}), {2010});
}

}  // namespace
}  // namespace test
