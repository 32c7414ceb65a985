#include <atomic>
#include <thread>

#include "support.hpp"

namespace test {
namespace {

namespace fs = std::filesystem;

struct Upgraded : TemporaryFolder {
  const fs::path library = path() / library_file("versioned");
  tl::Registry registry;
  const Tensor x = registry.tensor<float>({1, 5});

  explicit Upgraded(const tl::RegistryOptions& options = {}) : registry(options) {
    install(1);
    registry.load_plugins(path());
  }

  static fs::path built(int version) {
    return fs::path(TL_FIXTURE_LIBRARIES) / library_file("version" + std::to_string(version));
  }

  void write_manifest(int version) const {
    tl::PluginDescription plugin = tl::describe_library(built(version));
    plugin.library = "versioned";
    write("versioned.json", to_json(plugin));
  }

  /// As an installer does it. Windows lets a library in use be renamed, but not removed.
  void install(int version) {
    if (fs::exists(library)) fs::rename(library, path() / std::to_string(++replaced));
    fs::copy(built(version), library);
    write_manifest(version);
  }

  Tensor scaled() const { return registry.call("scale_by_version", {x}); }

  int replaced = 0;
};

TEST_CASE_FIXTURE(Upgraded, "after a reload calls get the new version, and tapes keep the old") {
  const auto [y, tape] = tl::with_tape([&] { return scaled(); });
  auto context = tl::OpContext::with_grad();
  registry.execute("scale_by_version", {x}, context);

  install(2);
  CHECK_VALUES(scaled(), {1, 5});
  registry.reload("versioned");
  CHECK_VALUES(scaled(), {2, 10});
  CHECK_VALUES(slopes("scale_by_version", {x})[0], {2, 2});
  CHECK(registry.list_ops() == std::vector<std::string>{"versioned.copies_by_version",
                                                        "versioned.mismatch", "versioned.only_in_2",
                                                        "versioned.scale_by_version"});

  CHECK_VALUES(y, {1, 5});
  CHECK_VALUES(tape.gradient(y, {x})[0], {1, 1});
  CHECK_VALUES(registry.backward("scale_by_version", x, {x}, context)[0], {1, 5});

  install(1);
  registry.reload("versioned");
  CHECK_VALUES(scaled(), {1, 5});
}

TEST_CASE_FIXTURE(Upgraded, "a failed reload keeps the old version, and a later one can succeed") {
  CHECK_VALUES(scaled(), {1, 5});
  install(2);
  std::string cause;
  SUBCASE("manifest") {
    write("versioned.json", read("versioned.json").substr(0, 100));
    cause = "cannot use the manifest";
  }
  SUBCASE("stale") {
    write_manifest(1);
    cause = "the library is versioned 2";
  }
  SUBCASE("truncated") {
    fs::resize_file(library, 2000);
    cause = "truncated";
  }
  CHECK_REFUSED(plugin, cause, registry.reload("versioned"));
  CHECK_VALUES(scaled(), {1, 5});
  CHECK(registry.contains("only_in_1"));

  install(2);
  registry.reload("versioned");
  CHECK_VALUES(scaled(), {2, 10});
}

TEST_CASE_FIXTURE(Upgraded, "an unloaded plugin's ops go, but its tapes still finish") {
  const auto [y, tape] = tl::with_tape([&] { return scaled(); });
  registry.unload("versioned");
  CHECK(registry.empty());
  CHECK_REFUSED(not_found, "no op named 'scale_by_version'", scaled());
  CHECK_REFUSED(not_found, "no plugin named 'versioned'", registry.unload("versioned"));
  CHECK_VALUES(tape.gradient(y, {x})[0], {1, 1});

  install(2);
  registry.load_plugins(path());
  CHECK_VALUES(scaled(), {2, 10});
  CHECK_VALUES(tape.gradient(y, {x})[0], {1, 1});
}

TEST_CASE("with copy_libraries a library can be overwritten in place") {
  Upgraded plugin({.copy_libraries = true});
  CHECK_VALUES(plugin.scaled(), {1, 5});
  plugin.write(library_file("versioned"), "half written");
  CHECK_VALUES(plugin.scaled(), {1, 5});
  plugin.write(library_file("versioned"), read_file(Upgraded::built(2)));
  plugin.write_manifest(2);
  plugin.registry.reload("versioned");
  CHECK_VALUES(plugin.scaled(), {2, 10});
  CHECK(std::distance(fs::directory_iterator(plugin.path()), {}) == 2);
}

#ifndef _WIN32
TEST_CASE("a reload follows a link that has been switched to another folder") {
  const Upgraded first;
  Upgraded second;
  second.install(2);
  const fs::path link = first.path() / "current";
  fs::create_directory_symlink(first.path(), link);
  tl::Registry registry;
  registry.load_plugins(link);
  fs::remove(link);
  fs::create_directory_symlink(second.path(), link);
  CHECK_VALUES(registry.call("scale_by_version", {1}), {1});
  registry.reload("versioned");
  CHECK_VALUES(registry.call("scale_by_version", {1}), {2});
}
#endif

TEST_CASE_FIXTURE(Upgraded, "threads see one whole version or the other during reloads") {
  CHECK_VALUES(scaled(), {1, 5});
  std::atomic<int> mixed = 0;
  std::atomic<int> calls = 0;
  {
    const std::jthread caller([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++calls) {
        const auto [y, tape] = tl::with_tape([&] { return scaled(); });
        mixed += values(tape.gradient(y, {x})[0])[0] != values(y)[0] ? 1 : 0;
        for (int i = 0; i < 20; ++i)
          mixed += registry.call("mismatch", {x}).span<float>()[0] != 0 ? 1 : 0;
      }
    });
    for (int round = 0; round < 20; ++round) {
      for (const int before = calls; calls == before;) std::this_thread::yield();
      install(2 - round % 2);
      registry.reload("versioned");
    }
  }
  CHECK(mixed == 0);
}

}  // namespace
}  // namespace test
