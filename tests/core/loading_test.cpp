#include <cmath>

#include "support.hpp"

namespace test {
namespace {

namespace fs = std::filesystem;

/// A copy of the example plugins, to damage.
struct Installed : TemporaryFolder {
  std::vector<std::string> log;
  std::function<void(tl::LogLevel, std::string_view)> keep =
      [this](tl::LogLevel, std::string_view line) { log.emplace_back(line); };
  tl::Registry registry{{.log = keep}};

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

  bool was_loaded(const std::string& file) const {
    const auto names_it = [&](const std::string& line) {
      return line.find((path() / file).string()) != std::string::npos;
    };
    return std::any_of(log.begin(), log.end(), names_it);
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
  tl::Registry narrow(
      {.log = keep, .log_level = tl::LogLevel::info, .cpu = tl::InstructionSet::baseline});
  narrow.load_plugins(path());
  CHECK(narrow.get("snake").plugin == "acme");
  CHECK_FALSE(was_loaded("acme"));
  narrow.call("snake", {1});
  CHECK(was_loaded(library_file("acme")));
  CHECK_FALSE(was_loaded("acme.avx"));
  CHECK_FALSE(was_loaded("powers"));
}

TEST_CASE_FIXTURE(Installed, "a manifest as people save it loads the same") {
  edit("powers.json", "{\n", "\xef\xbb\xbf// a comment\r\n{\r\n\"homepage\": {\"a\": [1]},\r\n");
  edit("powers.json", "x^3", "x³");
  write("package.json", R"({"name": "something else"})");
  write("lines.json", "{}\n{}\n");
  fs::create_directory(path() / "folder.json");
  write("._powers.json", "\5\26\7");
  CHECK_VALUES(cube(), {8});
  CHECK_VALUES(cube(), {8});
  CHECK(log.empty());
}

TEST_CASE_FIXTURE(Installed, "a broken manifest is one warning, and stops no other plugin") {
  victim = "acme.json";
  SUBCASE("syntax") { damage("\"ops\":", "\"ops\"", "line"); }
  SUBCASE("too large") {
    damage("{", ("{\"tl_manifest\": 1," + std::string(16 << 20, ' ')).c_str(), "limit of 16 MiB");
  }
  SUBCASE("fraction") { damage("\"abi\": 1", "\"abi\": 1.5", "must be a small whole number"); }
  SUBCASE("UTF-16") {
    write(victim, std::string("\xff\xfe{\0}\0", 6));
    cause = "not UTF-8 text; rebuild or reinstall";
  }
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
  const std::string library = library_file("powers");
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
    damage(R"("library": "powers")", R"("library": "gone")", "is missing; ship every file");
  }
  SUBCASE("not a library") {
    write(library, std::string(1000, 'x'));
    cause = "; reinstall";
  }
  SUBCASE("no entry point") {
    write(library, read_file(fs::path(TL_FIXTURE_LIBRARIES) / library_file("other_lender")));
    cause = "does not export tl_plugin_entry; use TL_PLUGIN";
  }
  for (const std::size_t bytes : {0, 30, 1000, 9000}) {
    SUBCASE(fmt::format("truncated at {}", bytes).c_str()) {
      fs::resize_file(path() / library, bytes);
      cause = "is truncated";
    }
  }
  CHECK_REFUSED(plugin, cause, cube());
  CHECK_REFUSED(plugin, "powers.json", cube());
  CHECK_VALUES(registry.call("snake", {0}), {0});
}

TEST_CASE_FIXTURE(Installed, "on a search path the first of two plugins wins, with a warning") {
  registry.load_plugins(TL_EXAMPLE_PLUGINS);
  edit("powers.json", "1.0.0", "2.0.0");
  registry.load_plugins(path(), tl::NameClash::keep_first);
  CHECK_VALUES(registry.call("cube", {2}), {8});
  REQUIRE(log.size() == 1);
  CHECK(log[0].find("another plugin named 'powers' was found first") != std::string::npos);
}

TEST_CASE_FIXTURE(Installed, "a named folder may hold a copy of a loaded plugin, but not another") {
  registry.load_plugins(TL_EXAMPLE_PLUGINS);
  CHECK_VALUES(cube(), {8});
  fs::copy(fs::path(TL_FIXTURE_PLUGINS) / "plain_c.json", path());
  SUBCASE("another version") {
    edit("powers.json", "1.0.0", "2.0.0");
    CHECK_REFUSED(plugin, "'powers' 2.0.0 from " + (fs::canonical(path()) / "powers.json").string(),
                  cube());
    cause = "version 1.0.0 was already found at " +
            (fs::canonical(TL_EXAMPLE_PLUGINS) / "powers.json").string();
  }
  SUBCASE("other code under one version") {
    write(library_file("powers"), read(library_file("powers")) + " ");
    cause = "their libraries differ";
  }
  SUBCASE("other data") {
    write("curve.txt", "1 2");
    cause = "their files curve.txt differ";
  }
  CHECK_REFUSED(plugin, cause, cube());
  CHECK(!registry.contains("spread"));
  CHECK(log.empty());
}

TEST_CASE_FIXTURE(Installed, "nor a plugin that was built again after it was loaded") {
  CHECK_VALUES(cube(), {8});
  fs::rename(path() / library_file("powers"), path() / "old");
  write(library_file("powers"), read("old"));
  CHECK_REFUSED(plugin, "has changed since it was loaded", cube());
  registry.reload("powers");
  CHECK_VALUES(cube(), {8});
}

TEST_CASE("a third party's op takes a short name from a standard one, but not from its like") {
  auto registry = tl::Registry::with_standard_ops();
  registry.load_plugins(TL_FIXTURE_PLUGINS);
  CHECK(registry.get("relu").plugin == "plain_c");
  CHECK_VALUES(tl::relu(registry.scalar(-1.0)), {0});
  CHECK_REFUSED(argument, "write demanding.later or future.later", registry.get("later"));
}

TEST_CASE_FIXTURE(Installed, "the Variance example is right where a square overflows float16") {
  registry.load_plugins(TL_STANDARD_PLUGINS);
  registry.load_plugins(path());
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::float64}) {
    const Tensor x = tl::cast(registry.tensor<float>({512, 0, 0, 0, 0, 0, 0, 0}), dtype);
    CHECK(same_bits(registry.call("variance", {x}), registry.full({}, 28672, dtype)));
    CHECK_VALUES(slopes("variance", {x})[0], {112, -16, -16, -16, -16, -16, -16, -16});
  }
}

TEST_CASE("a plugin finds the library that ships in its folder, also when loaded from a copy") {
  const TemporaryFolder folder;
  fs::copy(TL_FIXTURE_PLUGINS, folder.path());
  for (const bool from_copy : {true, false}) {
    tl::Registry registry({.copy_libraries = from_copy});
    registry.load_plugins(folder.path());
    CHECK_VALUES(registry.call("borrow", {1}), {43});
  }
}

TEST_CASE_FIXTURE(Installed, "a dependency that is missing, or lacks a symbol, is explained") {
  const auto put = [&](const char* built, const char* name) {
    fs::copy(fs::path(TL_FIXTURE_LIBRARIES) / library_file(built), path() / library_file(name));
  };
  fs::copy(fs::path(TL_FIXTURE_PLUGINS) / "borrower.json", path());
  const bool is_windows = library_file("") == ".dll";
  SUBCASE("missing") {
    put("absent_borrower", "borrower");
    cause = is_windows ? "a DLL that it needs is missing" : "absent_lender.so: cannot open";
  }
  if (!is_windows) {  // Wine, unlike Windows, puts a stub in the place of a missing function
    SUBCASE("symbol") {
      put("lacking_borrower", "borrower");
      put("other_lender", "lacking_lender");
      cause = "undefined symbol: lent_number; link the plugin";
    }
  }
  CHECK_VALUES(cube(), {8});
  CHECK_REFUSED(plugin, cause, registry.call("borrow", {1}));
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
