#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tl/registry.hpp"

namespace tl::host {

/// The arguments that `run` and `bench` share.
struct RunOptions {
  std::string program;
  std::vector<std::string> values;
  std::vector<std::string> gradients;
  std::optional<std::string> cotangent;
  std::optional<std::string> output;
  std::string device = "cpu";
  bool profile = false;
  bool check_finite = false;
};

/// Returns the exit status, or throws if the work failed or was refused.
int run_command_line(int argc, char** argv);

void list(const Registry& registry, bool json);
void describe(const Registry& registry, const std::string& subject, bool json);
void run(const Registry& registry, const RunOptions& options);
void bench(const Registry& registry, const RunOptions& options, double seconds, bool json);
void write_manifest(const std::filesystem::path& library, const std::optional<std::string>& name,
                    const std::vector<std::string>& instruction_sets,
                    const std::optional<std::string>& output);

}  // namespace tl::host
