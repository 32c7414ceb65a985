#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "commands.hpp"
#include "search_path.hpp"

namespace tl::host {
namespace {

constexpr int exit_wrong_flags = 2;

constexpr const char* examples = R"(Examples:
  tl-host --plugins build/plugins list
  tl-host describe elu
  tl-host run 'elu(x, alpha=0.5)' x='[-1, 0, 2]' --grad x
  tl-host run 'mean(mish(images * w + b))' examples/digits.npz w=1.5 b=-0.5 --grad w,b
  tl-host run 'h = x * x; sum(h, axes=[0])' x=x.npy --grad x,h -o out.npz
  tl-host bench 'softplus(x)' x=x.npy --json

Environment:
  TL_PLUGIN_PATH  more plugin folders, separated by ':'
  TL_CPU          baseline, avx2 or avx512: the widest vector code to load)";

constexpr const char* run_examples =
    R"help(PROGRAM has calls op(a, b, name=value), + - * / % **, and named steps: 'h = x * w; sum(h)'.
VALUE is a .npy file, a number or a list: x=x.npy, w=1.5, i='[0, 2]:int64'.
A bare .npz or .safetensors file binds each of its arrays under its own name.

Example:
  tl-host run 'sum(mish(x * w))' x='[-1, 0, 2]' w=1.5 --grad x,w)help";

struct Flags {
  std::vector<std::string> plugin_folders;
  bool no_standard_plugins = false;
  int threads = 0;
  bool verbose = false;
  bool json = false;
  double seconds = 0.5;
  std::string subject;
  std::optional<std::string> plugin_name;
  std::vector<std::string> instruction_sets;
  RunOptions run;
};

CLI::App* add_run_command(CLI::App& app, const char* name, const char* purpose, RunOptions& run) {
  CLI::App* command = app.add_subcommand(name, purpose)->footer(run_examples);
  command->add_option("PROGRAM", run.program, "An expression")->required();
  command->add_option("VALUES", run.values, "NAME=VALUE, or a file of arrays");
  CLI::Option* grad = command->add_option("--grad", run.gradients, "Also give these gradients: a,b")
                          ->delimiter(',')
                          ->allow_extra_args(false);
  command->add_option("--cotangent", run.cotangent, "The VALUE that backward starts from, not ones")
      ->needs(grad);
  command->add_option("-o,--output", run.output, "Write a .npz, .safetensors or .npy file");
  command->add_option("--device", run.device, "Where to run: cpu, cuda, cuda:1...")
      ->capture_default_str();
  command->add_flag("--no-fuse")->description("Run ops one at a time, as this version always does");
  command->add_flag("--profile", run.profile, "Print the time in each op to standard error");
  command->add_flag("--check-finite", run.check_finite, "Stop at the first NaN or inf");
  return command;
}

void declare_flags(CLI::App& app, Flags& flags) {
  app.fallthrough()->require_subcommand(0, 1);
  app.set_version_flag("--version", "tl-host " TL_VERSION);
  app.add_option("--plugins", flags.plugin_folders, "A folder of plugins; may be repeated")
      ->type_name("DIR")
      ->allow_extra_args(false);
  app.add_flag("--no-standard-plugins", flags.no_standard_plugins, "Leave out the standard ones");
  app.add_option("--threads", flags.threads, "By default, one for each core")
      ->check(CLI::Range(1, 1024));
  app.add_flag("-v,--verbose", flags.verbose, "Log which files are loaded");

  const auto add_json = [&](CLI::App* command) {
    command->add_flag("--json", flags.json, "Print JSON");
  };
  add_json(app.add_subcommand("list", "List the plugins, ops and devices"));

  CLI::App* describe = app.add_subcommand("describe", "Show an op, or the arrays of a file");
  describe->add_option("OP", flags.subject, "An op's name, or a file")->required();
  add_json(describe);

  add_run_command(app, "run", "Run a program forward, and backward with --grad", flags.run);
  CLI::App* bench = add_run_command(app, "bench", "Time a program, allocation included", flags.run);
  bench->add_option("--seconds", flags.seconds, "How long to measure")
      ->check(CLI::Range(0.0, 3600.0))
      ->capture_default_str();
  add_json(bench);

  CLI::App* manifest = app.add_subcommand("manifest", "Write the manifest of a plugin's library");
  manifest->add_option("LIBRARY", flags.subject, "The baseline library")->required();
  manifest->add_option("--name", flags.plugin_name, "The name that the plugin must have");
  manifest->add_option("--instruction-sets", flags.instruction_sets, "Those that were built")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"baseline", "avx2", "avx512"}));
  manifest->add_option("-o,--output", flags.run.output, "The file to write");
  app.footer(examples);
}

/// The arguments, last first as CLI11 takes them. A space keeps `run '-x * 2'` from being a flag.
std::vector<std::string> shielded_arguments(int argc, char** argv) {
  std::vector<std::string> arguments;
  for (int i = argc - 1; i > 0; --i) {
    const std::string_view before = argv[i - 1];
    const std::string text = argv[i];
    const bool is_flag = text.starts_with("--") || text == "-h" || text == "-o" || text == "-v";
    const bool is_program =
        (before == "run" || before == "bench") && text.starts_with('-') && !is_flag;
    arguments.push_back(is_program ? " " + text : text);
  }
  return arguments;
}

void dispatch(const CLI::App& app, const Flags& flags) {
  if (app.got_subcommand("manifest")) {
    return write_manifest(flags.subject, flags.plugin_name, flags.instruction_sets,
                          flags.run.output);
  }
  Registry registry(
      {.threads = flags.threads, .log_level = flags.verbose ? LogLevel::debug : LogLevel::warning});
  load_search_path(registry, flags.plugin_folders, !flags.no_standard_plugins);
  if (app.got_subcommand("describe")) return describe(registry, flags.subject, flags.json);
  if (app.got_subcommand("run")) return run(registry, flags.run);
  if (app.got_subcommand("bench")) return bench(registry, flags.run, flags.seconds, flags.json);
  list(registry, flags.json);
}

}  // namespace

int run_command_line(int argc, char** argv) {
  CLI::App app("Runs tensor ops from plugins, forward and backward.", "tl-host");
  Flags flags;
  declare_flags(app, flags);
  try {
    app.parse(shielded_arguments(argc, argv));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : exit_wrong_flags;
  }
  if (flags.run.program.starts_with(" -")) flags.run.program.erase(0, 1);
  dispatch(app, flags);
  if (std::fflush(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot print");
  return 0;
}

}  // namespace tl::host
