#include <cmath>
#include <fstream>
#include <sstream>

#include "support.hpp"

namespace test {
namespace {

namespace fs = std::filesystem;

/// A copy of the example plugins, to damage.
struct Installed : TemporaryFolder {
  std::vector<std::string> log;
  tl::Registry registry{
      {.log = [this](tl::LogLevel, std::string_view line) { log.emplace_back(line); }}};

  std::string victim;  ///< the manifest that `damage` edits
  std::string cause;   ///< what its error must then say

  Installed() { fs::copy(TL_EXAMPLE_PLUGINS, path()); }

  void edit(const std::string& file, const std::string& from, const std::string& to) const {
    std::string text = read(file);
    REQUIRE(text.find(from) != std::string::npos);
    write(file, text.replace(text.find(from), from.size(), to));
  }

  void damage(const char* from, const char* to, const char* expected) {
    edit(victim, from, to);
    cause = expected;
  }

  bool is_mapped(const std::string& file) const {
    const std::string maps =
        (std::ostringstream() << std::ifstream("/proc/self/maps").rdbuf()).str();
    return maps.find(path() / file) != std::string::npos;
  }

  Tensor cube() {
    registry.load_plugins(path());
    return registry.call("cube", {2});
  }
};

TEST_CASE_FIXTURE(Installed, "third parties' ops differentiate with no standard plugin") {
  registry.load_plugins(path());
  const Tensor x = registry.tensor<float>({3, 4});
  CHECK_VALUES(slopes("cube", {x})[0], {27, 48});
  CHECK_VALUES(registry.call("normalize", {x}), {0.6, 0.8}, 1e-7);
  CHECK_VALUES(slopes("normalize", {x})[0], {4.0 / 125, -3.0 / 125}, 1e-5);
  CHECK_VALUES(slopes("snake", {x}, {{"alpha", 2}})[0], {1 + std::sin(12), 1 + std::sin(16)}, 1e-6);
  CHECK_REFUSED(rank, "[normalize] takes a vector, but x is ()", registry.call("normalize", {1}));
  CHECK_REFUSED(not_found, "plugin 'binary' is not on the search path", x + x);
}

TEST_CASE_FIXTURE(Installed, "a library loads on first use, for the chosen instruction set") {
  tl::Registry narrow({.cpu = tl::InstructionSet::baseline});
  narrow.load_plugins(path());
  CHECK(narrow.get("snake").plugin == "acme");
  CHECK_FALSE(is_mapped("acme"));
  narrow.call("snake", {1});
  CHECK(is_mapped("acme.so"));
  CHECK_FALSE(is_mapped("acme.avx"));
  CHECK_FALSE(is_mapped("powers.so"));
}

TEST_CASE_FIXTURE(Installed, "a manifest as people save it loads the same") {
  edit("powers.json", "{\n", "\xef\xbb\xbf// a comment\r\n{\r\n\"homepage\": {\"a\": [1]},\r\n");
  edit("powers.json", "x^3", "x³");
  write("package.json", R"({"name": "something else"})");
  write("._powers.json", "\5\26\7");
  CHECK_VALUES(cube(), {8});
  CHECK_VALUES(cube(), {8});
  CHECK(log.empty());
}

TEST_CASE_FIXTURE(Installed, "a broken manifest is one warning, and stops no other plugin") {
  victim = "acme.json";
  SUBCASE("syntax") { damage("\"ops\":", "\"ops\"", "line"); }
  SUBCASE("type") { damage("\"1.0.0\"", "1", "\"version\": type must be string"); }
  SUBCASE("missing key") { damage("\"library\"", "\"lib\"", "\"library\" is missing"); }
  SUBCASE("newer format") { damage("\"tl_manifest\": 1", "\"tl_manifest\": 2", "upgrade tl"); }
  SUBCASE("parent path") {
    damage(R"("library": "acme")", R"("library": "a/../../acme")", "inside the manifest's folder");
  }
  SUBCASE("absolute path") {
    damage(R"("library": "acme")", R"("library": "/acme")", "inside the manifest's folder");
  }
  CHECK_VALUES(cube(), {8});
  CHECK(registry.problems() == log);
  REQUIRE(log.size() == 1);
  CHECK(log[0].find("acme.json") != std::string::npos);
  CHECK_MESSAGE(log[0].find(cause) != std::string::npos, log[0]);
}

TEST_CASE_FIXTURE(Installed, "a broken plugin fails on use, and stops no other") {
  victim = "powers.json";
  SUBCASE("stale op") { damage("float16, ", "", "differ at op 'cube'; rebuild"); }
  SUBCASE("stale version") { damage("1.0.0", "2.0.0", "the library is powers 1.0.0"); }
  SUBCASE("newer ABI") { damage("\"abi\": 1", "\"abi\": 2", "needs ABI version 2"); }
  SUBCASE("requirement") {
    damage("\"ops\"", R"("requires": ["warp/9"], "ops")", "requires 'warp/9'");
  }
  SUBCASE("dependency") {
    damage("\"ops\"", R"("calls": ["other"], "ops")", "calls plugin 'other'");
  }
  SUBCASE("missing library") {
    damage(R"("library": "powers")", R"("library": "gone")", "gone.so is missing");
  }
  SUBCASE("not a library") {
    write("powers.so", std::string(1000, 'x'));
    cause = "invalid ELF header";
  }
  CHECK_REFUSED(plugin, cause, cube());
  CHECK_REFUSED(plugin, "powers.json", cube());
  CHECK_VALUES(registry.call("snake", {0}), {0});
}

TEST_CASE_FIXTURE(Installed, "of two plugins with one name the first wins, with a warning") {
  registry.load_plugins(TL_EXAMPLE_PLUGINS);
  edit("powers.json", "1.0.0", "2.0.0");
  CHECK_VALUES(cube(), {8});
  REQUIRE(log.size() == 1);
  CHECK(log[0].find("another plugin named 'powers' was found first") != std::string::npos);
}

TEST_CASE("a general op in plain C saves a value and differentiates") {
  auto registry = tl::Registry::with_standard_ops();
  registry.load_plugins(TL_FIXTURE_PLUGINS);
  const Tensor x = registry.tensor<double>({2, 9, -1, 4});
  CHECK_VALUES(registry.call("spread", {x}), {10});
  CHECK_VALUES(slopes("spread", {x.view({4}, {-1}, 3)}, {{"scale", 2}})[0], {0, -2, 2, 0});
  CHECK_REFUSED(shape, "[spread] x is empty", registry.call("spread", {x.view({0}, {1})}));
  CHECK_REFUSED(argument, "write activations.relu or plain_c.relu", registry.call("relu", {x}));
  CHECK_REFUSED(plugin, "status 99 and no message", registry.call("plain_c.relu", {x}));
  CHECK_VALUES(tl::relu(x), {2, 9, 0, 4});
}

TEST_CASE("state is made from the plugin's folder, and loading is all or nothing") {
  const TemporaryFolder folder;
  fs::copy(TL_FIXTURE_PLUGINS, folder.path());
  tl::Registry broken;
  broken.load_plugins(folder.path());
  CHECK_REFUSED(plugin, "op 'offset' failed to start: no offset.txt", broken.call("hypot", {3, 4}));

  folder.write("offset.txt", "10");
  tl::Registry registry;
  registry.load_plugins(folder.path());
  CHECK_VALUES(registry.call("offset", {1}), {11});
  CHECK_VALUES(slopes("hypot", {registry.scalar(3.0), registry.scalar(4.0)})[1], {0.8});
}

}  // namespace
}  // namespace test
