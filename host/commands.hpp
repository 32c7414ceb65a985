#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "search_path.hpp"
#include "tl/registry.hpp"

namespace tl::host {

/// The arguments that `run` and `bench` share.
struct RunOptions {
  std::string program;
  std::vector<std::string> values;
  std::vector<std::string> gradients;
  std::optional<std::string> cotangent;
  std::optional<std::string> differentiated;  ///< an output's name
  std::optional<std::string> output;
  std::string device = "cpu";
  bool no_fuse = false;
  bool dot = false;
  bool profile = false;
  bool check_finite = false;
};

struct CheckOptions {
  std::string folder;
  std::optional<std::string> subject;  ///< a plugin or an op; by default all that the folder has
  std::optional<std::size_t> only_case;
  double seconds = 60;
  bool in_process = false;
  std::optional<std::string> report;  ///< where a child process writes
  bool gives_results = false;  ///< whether that child only runs its case, and writes the results
};

struct ManifestOptions {
  std::string library;
  std::optional<std::string> name;
  std::vector<std::string> instruction_sets;
  std::vector<std::string> system_libraries;
  std::optional<std::string> output;
};

/// Returns the exit status, or throws if the work failed or was refused.
int run_command_line(const std::vector<std::string>& arguments);

/// From now on, a crash ends with a line that names the plugin and the op.
void report_crashes();

void list(const Registry& registry, bool json);
void list_devices(const Registry& registry, bool json);
void describe(const Registry& registry, const std::string& subject, bool json);
void draw(const Registry& registry, const RunOptions& options);
void run(const Registry& registry, const RunOptions& options);
void bench(const Registry& registry, const RunOptions& options, double seconds, bool json);
/// Returns whether there was no finding.
bool check(const SearchPath& search, const CheckOptions& options, bool json);
void new_project(const std::filesystem::path& folder, const std::string& kind);
void write_manifest(const ManifestOptions& options);

}  // namespace tl::host
