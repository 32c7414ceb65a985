#include "support.hpp"

namespace test {
namespace {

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
