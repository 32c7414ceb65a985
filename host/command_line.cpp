#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "commands.hpp"

namespace tl::host {
namespace {

constexpr int exit_wrong_flags = 2;

constexpr const char* examples = R"(Examples:
  tl-host --plugins build/plugins list
  tl-host describe elu
  tl-host run 'elu(x, alpha=0.5)' x='[-1, 0, 2]' --grad x
  tl-host run 'mean(mish(images * w + b))' examples/digits.npz w=1.5 b=-0.5 --grad w,b
  tl-host run 'h = x * x; sum(h, axes=[0])' x=x.npy --grad x,h -o out.npz
  tl-host run model.onnx input=x.npy --grad input -o out.npz
  tl-host bench 'softplus(x)' x=x.npy --json
  tl-host new acme
  tl-host check acme/build/plugins

Environment:
  TL_PLUGIN_PATH  more plugin folders, separated as on PATH
  TL_CPU          baseline, avx2 or avx512: the widest vector code to load)";

constexpr const char* run_examples =
    R"help(PROGRAM has calls op(a, b, name=value), + - * / % **, and named steps: 'h = x * w; sum(h)'.
It may also be a .onnx file, whose inputs and weights are then the NAMEs.
VALUE is a .npy file, a number or a list: x=x.npy, w=1.5, i='[0, 2]:int64'.
A bare .npz or .safetensors file binds each of its arrays under its own name.

Example:
  tl-host run 'sum(mish(x * w))' x='[-1, 0, 2]' w=1.5 --grad x,w)help";

struct Flags {
  SearchPath search;
  int threads = 0;
  bool verbose = false;
  bool json = false;
  double seconds = 0.5;
  std::string subject;
  std::string kind = "formula";
  RunOptions run;
  CheckOptions check;
  ManifestOptions manifest;
};

CLI::App* add_run_command(CLI::App& app, const char* name, const char* purpose, RunOptions& run) {
  CLI::App* command = app.add_subcommand(name, purpose)->footer(run_examples);
  command->add_option("PROGRAM", run.program, "An expression, or an ONNX model")->required();
  command->add_option("VALUES", run.values, "NAME=VALUE, or a file of arrays");
  CLI::Option* grad = command->add_option("--grad", run.gradients, "Also give these gradients: a,b")
                          ->delimiter(',')
                          ->allow_extra_args(false);
  command->add_option("--cotangent", run.cotangent, "The VALUE that backward starts from, not ones")
      ->needs(grad);
  command->add_option("--of", run.differentiated, "The output to differentiate, not the sum of all")
      ->type_name("NAME")
      ->needs(grad);
  command->add_option("-o,--output", run.output, "Write a .npz, .safetensors or .npy file");
  command->add_option("--device", run.device, "Where to run: cpu, cuda, cuda:1...")
      ->capture_default_str();
  command->add_flag("--no-fuse", run.no_fuse, "Run each op as a pass of its own");
  command->add_flag("--profile", run.profile, "Print the time in each op to standard error");
  command->add_flag("--check-finite", run.check_finite, "Stop at the first NaN or inf");
  return command;
}

CLI::App* add_check_command(CLI::App& app, CheckOptions& check) {
  CLI::App* command = app.add_subcommand("check", "Test the plugins of a folder");
  command->add_option("DIR", check.folder, "The folder with their manifests")->required();
  CLI::Option* only = command->add_option("--only", check.subject,
                                          "One plugin's files, or one op by its full name");
  CLI::Option* only_case =
      command->add_option("--case", check.only_case, "One of that op's cases, by its number")
          ->needs(only);
  command
      ->add_flag("--in-process", check.in_process, "No child process or time limit, for a debugger")
      ->needs(only);
  command->add_option("--seconds", check.seconds, "The time limit for each op")
      ->check(CLI::Range(0.1, 1e6))
      ->capture_default_str();
  command->add_option("--report", check.report)->needs(only)->group("");
  command->add_flag("--results", check.gives_results)->needs(only_case)->group("");
  return command;
}

void add_manifest_command(CLI::App& app, ManifestOptions& manifest) {
  CLI::App* command = app.add_subcommand("manifest", "Write the manifest of a plugin's library");
  const auto add_list = [&](const char* name, std::vector<std::string>& list, const char* purpose) {
    return command->add_option(name, list, purpose)->delimiter(',')->allow_extra_args(false);
  };
  command->add_option("LIBRARY", manifest.library, "The baseline library")->required();
  command->add_option("--name", manifest.name, "The name that the plugin must have");
  add_list("--instruction-sets", manifest.instruction_sets, "Those that were built")
      ->check(CLI::IsMember({"baseline", "avx2", "avx512"}));
  add_list("--system-libraries", manifest.system_libraries,
           "Those that its users must install: libz");
  command->add_option("-o,--output", manifest.output, "The file to write");
}

void declare_flags(CLI::App& app, Flags& flags) {
  app.fallthrough()->require_subcommand(0, 1)->allow_windows_style_options(false);
  app.set_version_flag("--version", "tl-host " TL_VERSION);
  app.add_option("--plugins", flags.search.folders, "A folder of plugins; may be repeated")
      ->type_name("DIR")
      ->allow_extra_args(false);
  app.add_flag("--no-standard-plugins", flags.search.without_standard,
               "Leave out the standard ones");
  app.add_option("--threads", flags.threads, "By default, one for each core that it may use")
      ->check(CLI::Range(1, 1024));
  app.add_flag("-v,--verbose", flags.verbose, "Log which files are loaded");

  const auto add_json = [&](CLI::App* command) {
    command->add_flag("--json", flags.json, "Print JSON");
  };
  add_json(app.add_subcommand("list", "List the plugins, ops and devices"));
  add_json(app.add_subcommand("devices", "Ask each device's driver what it has"));

  CLI::App* describe = app.add_subcommand("describe", "Show an op, a model, or a file's arrays");
  describe->add_option("SUBJECT", flags.run.program, "An op's name, a file, or for --dot a program")
      ->required();
  add_json(describe);
  const auto add_dot = [&](CLI::App* command, const char* excluded) {
    return command
        ->add_flag("--dot", flags.run.dot, "Print the graph and its fused groups, for Graphviz")
        ->excludes(excluded);
  };
  describe->add_option("VALUES", flags.run.values, "As for run")
      ->needs(add_dot(describe, "--json"));

  add_dot(add_run_command(app, "run", "Run a program forward, and backward with --grad", flags.run),
          "--output")
      ->excludes("--grad");
  CLI::App* bench = add_run_command(app, "bench", "Time a program, allocation included", flags.run);
  bench->add_option("--seconds", flags.seconds, "How long to measure")
      ->check(CLI::Range(0.0, 3600.0))
      ->capture_default_str();
  add_json(bench);

  add_json(add_check_command(app, flags.check));

  CLI::App* scaffold = app.add_subcommand("new", "Write a plugin project");
  scaffold->add_option("NAME", flags.subject, "Its folder, after which it is named")->required();
  scaffold->add_option("--kind", flags.kind, "How its op is written")
      ->check(CLI::IsMember({"formula", "custom", "c"}))
      ->capture_default_str();

  add_manifest_command(app, flags.manifest);
  app.footer(examples);
}

/// The arguments, last first as CLI11 takes them. A space keeps `run '-x * 2'` from being a flag.
std::vector<std::string> shielded(const std::vector<std::string>& given) {
  std::vector<std::string> arguments;
  for (std::size_t i = given.size(); i-- > 0;) {
    const std::string before = i > 0 ? given[i - 1] : "";
    const std::string& text = given[i];
    const bool is_flag = text.starts_with("--") || text == "-h" || text == "-o" || text == "-v";
    const bool is_program = (before == "run" || before == "bench" || before == "describe") &&
                            text.starts_with('-') && !is_flag;
    arguments.push_back(is_program ? " " + text : text);
  }
  return arguments;
}

void dispatch(const CLI::App& app, const Flags& flags) {
  if (app.got_subcommand("manifest")) return write_manifest(flags.manifest);
  if (app.got_subcommand("new")) return new_project(path_from_utf8(flags.subject), flags.kind);
  Registry registry(
      {.threads = flags.threads, .log_level = flags.verbose ? LogLevel::debug : LogLevel::warning});
  flags.search.load_into(registry);
  if (app.got_subcommand("devices")) return list_devices(registry, flags.json);
  if (flags.run.dot) return draw(registry, flags.run);
  if (app.got_subcommand("describe")) return describe(registry, flags.run.program, flags.json);
  if (app.got_subcommand("run")) return run(registry, flags.run);
  if (app.got_subcommand("bench")) return bench(registry, flags.run, flags.seconds, flags.json);
  list(registry, flags.json);
}

}  // namespace

int run_command_line(const std::vector<std::string>& arguments) {
  CLI::App app("Runs tensor ops from plugins, forward and backward.", "tl-host");
  Flags flags;
  declare_flags(app, flags);
  try {
    app.parse(shielded(arguments));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : exit_wrong_flags;
  }
  if (flags.run.program.starts_with(" -")) flags.run.program.erase(0, 1);
  if (!flags.check.report) report_crashes();  // a child of `check` has its parent for that
  bool passed = true;
  if (app.got_subcommand("check")) {
    passed = check(flags.search, flags.check, flags.json);
  } else {
    dispatch(app, flags);
  }
  if (std::fflush(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot print");
  return passed ? 0 : 1;
}

}  // namespace tl::host
