// Finds what there is to check, runs each part in a child process, and prints the findings.

#include <unistd.h>

#include <atomic>
#include <cmath>
#include <future>
#include <random>

#include "check/subjects.hpp"
#include "commands.hpp"
#include "json.hpp"
#include "system.hpp"

namespace tl::host {
namespace {

namespace fs = std::filesystem;
using checks::Outcome;

/// A plugin's files, or an op by its full name.
struct Subject {
  std::string name;
  Outcome outcome{};
};

/// Its own, and those to which it adds a kernel.
std::set<std::string> ops_of(const InstalledPlugin& plugin) {
  std::set<std::string> names;
  for (const OpDescription& op : plugin.description.ops) names.insert(op.full_name());
  for (const AddedKernel& kernel : plugin.description.kernels) names.insert(kernel.op);
  return names;
}

fs::path new_report_path() {
  std::random_device random;
  return fs::temp_directory_path() / fmt::format("tl-check-{:08x}{:08x}", random(), random());
}

class Checker {
 public:
  Checker(const SearchPath& search, const CheckOptions& options)
      : given_(search), search_(search), options_(options) {
    search_.folders.insert(search_.folders.begin(), options.folder);
    Registry own({.log_level = LogLevel::off});
    own.load_plugins(path_from_utf8(options.folder));
    plugins_ = own.plugins();
    problems_ = own.problems();
    if (plugins_.empty() && problems_.empty()) {
      fail(ErrorKind::not_found, "there is no plugin manifest in ", options.folder,
           "; name the folder that has them, such as build/plugins");
    }
  }

  std::vector<Subject> run() const {
    if (options_.subject) {
      const std::string name = subject_named(*options_.subject);
      if (options_.in_process || options_.report) return {{name, run_here(name)}};
      std::vector<Subject> one{{name}};
      run_in_children(one);
      return one;
    }
    std::vector<Subject> subjects;
    subjects.reserve(plugins_.size());
    for (const InstalledPlugin& plugin : plugins_) subjects.push_back({plugin.description.name});
    run_in_children(subjects);
    std::vector<Subject> ops = ops_of_those_that_load(subjects);
    run_in_children(ops);
    subjects.insert(subjects.end(), ops.begin(), ops.end());
    for (const std::string& problem : problems_)
      subjects.emplace_back().outcome.add("manifest", problem);
    return subjects;
  }

  std::string reproduction(const std::string& subject, const checks::Finding& finding) const {
    // The time limit is for all the cases together, and is kept by the parent.
    const bool is_hang = finding.check == "hang";
    std::vector<std::string> words =
        arguments_for(subject, is_hang ? std::nullopt : finding.case_number);
    words.insert(words.begin(), this_program().string());
    if (!subject.empty() && !is_hang) words.emplace_back("--in-process");
    return shell_command(words);
  }

 private:
  const InstalledPlugin* find_plugin(const std::string& name) const {
    const auto found = std::find_if(plugins_.begin(), plugins_.end(),
                                    [&](auto& plugin) { return plugin.description.name == name; });
    return found != plugins_.end() ? &*found : nullptr;
  }

  std::vector<Subject> ops_of_those_that_load(const std::vector<Subject>& files) const {
    std::set<std::string> names;
    for (std::size_t i = 0; i < plugins_.size(); ++i) {
      if (!files[i].outcome.is_complete || files[i].outcome.has("manifest")) continue;
      names.merge(ops_of(plugins_[i]));
    }
    std::vector<Subject> ops;
    ops.reserve(names.size());
    for (const std::string& name : names) ops.push_back({name});
    return ops;
  }

  std::vector<std::string> arguments_for(const std::string& subject,
                                         std::optional<std::size_t> case_number) const {
    std::vector<std::string> words;
    for (const std::string& folder : given_.folders)
      words.insert(words.end(), {"--plugins", fs::absolute(path_from_utf8(folder)).string()});
    if (given_.without_standard) words.emplace_back("--no-standard-plugins");
    words.insert(words.end(), {"check", fs::absolute(path_from_utf8(options_.folder)).string()});
    if (!subject.empty()) words.insert(words.end(), {"--only", subject});
    if (case_number) words.insert(words.end(), {"--case", std::to_string(*case_number)});
    if (options_.seconds != CheckOptions().seconds)
      words.insert(words.end(), {"--seconds", fmt::to_string(options_.seconds)});
    return words;
  }

  /// The plugin's name, or the op's full one.
  std::string subject_named(const std::string& name) const {
    if (find_plugin(name) != nullptr) {
      if (options_.only_case)
        fail(ErrorKind::argument, "--case is for an op, and '", name, "' is a plugin");
      return name;
    }
    std::string op = checks::quiet_registry(search_).get(name).full_name();
    const auto has_it = [&](const InstalledPlugin& plugin) { return ops_of(plugin).contains(op); };
    if (std::none_of(plugins_.begin(), plugins_.end(), has_it))
      fail(ErrorKind::not_found, op, " is not an op of the plugins in ", options_.folder);
    return op;
  }

  Outcome run_here(const std::string& subject) const {
    const fs::path file = path_from_utf8(options_.report.value_or(""));
    checks::Report report(file);
    if (options_.report) {
      end_with_parent();
      std::error_code is_open;  // the parent has it open, so even Ctrl-C leaves nothing behind
      fs::remove(file, is_open);
      dup2(STDERR_FILENO, STDOUT_FILENO);  // what a plugin prints is not the parent's JSON
    }
    if (const InstalledPlugin* plugin = find_plugin(subject)) {
      checks::check_files(search_, *plugin, report);
    } else if (options_.gives_results && options_.only_case) {
      checks::give_results(search_, subject, *options_.only_case, report);
    } else {
      const auto run_afresh = [&](std::size_t number) {
        std::vector<std::string> arguments = arguments_for(subject, number);
        arguments.emplace_back("--results");
        const fs::path path = new_report_path();
        Outcome outcome = run_in_child(arguments, path);
        fs::remove(path);
        return outcome;
      };
      checks::check_op(search_, subject, options_.only_case, run_afresh, report);
    }
    report.complete();
    return report.outcome();
  }

  Outcome run_in_child(std::vector<std::string> arguments, const fs::path& path) const {
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::trunc);
    if (!file)
      throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
    arguments.insert(arguments.end(), {"--report", path.string()});
    const auto [is_overdue, failure] =
        run_again(arguments, std::chrono::milliseconds(std::lround(options_.seconds * 1000)));
    Outcome outcome = checks::Report::read(file);
    if (outcome.is_complete) outcome.case_text = "at exit";
    if (is_overdue) {
      outcome.add("hang",
                  fmt::format("it had not ended after {} s; if it is only slow, raise --seconds",
                              options_.seconds));
    } else if (!outcome.is_complete || (!failure.empty() && outcome.findings.empty())) {
      outcome.add("crash", "the process " + (failure.empty() ? "exited early" : failure));
    }
    return outcome;
  }

  void run_in_children(std::vector<Subject>& subjects) const {
    std::vector<fs::path> reports(subjects.size());
    std::ranges::generate(reports, new_report_path);
    std::atomic<std::size_t> next = 0;
    std::vector<std::future<void>> workers(Registry().threads());
    for (auto& worker : workers) {
      worker = std::async(std::launch::async, [&] {
        for (std::size_t i = next++; i < subjects.size(); i = next++)
          subjects[i].outcome =
              run_in_child(arguments_for(subjects[i].name, options_.only_case), reports[i]);
      });
    }
    for (auto& worker : workers) worker.get();
    // Only now, as on Windows each child inherits the files of the others.
    for (const fs::path& report : reports) fs::remove(report);
  }

  const SearchPath& given_;
  SearchPath search_;
  const CheckOptions& options_;
  std::vector<InstalledPlugin> plugins_;
  std::vector<std::string> problems_;
};

void print_as_text(const Json& summary) {
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  for (const Json& finding : summary["findings"]) {
    const std::string subject = text(finding["subject"]);
    fmt::print("{}{}: {}\n  reproduce: {}\n\n", subject.empty() ? "" : subject + ": ",
               text(finding["check"]), text(finding["message"]), text(finding["command"]));
  }
  for (const Json& note : summary["notes"])
    fmt::print("note: {}: {}\n", text(note["subject"]), text(note["message"]));
  for (const Json& omission : summary["not_checked"])
    fmt::print("not checked: {}\n", text(omission));
  fmt::print("ops: {}, cases: {}, findings: {}\n", summary["ops"].size(),
             summary["cases"].get<std::size_t>(), summary["findings"].size());
}

}  // namespace

bool check(const SearchPath& search, const CheckOptions& options, bool json) {
  const Checker checker(search, options);
  Json findings = Json::array();
  Json notes = Json::array();
  Json ops = Json::array();
  std::set<std::string> omissions;
  std::size_t cases = 0;
  for (const auto& [name, outcome] : checker.run()) {
    for (const checks::Finding& finding : outcome.findings) {
      findings.push_back({{"subject", name},
                          {"check", finding.check},
                          {"message", finding.message},
                          {"command", checker.reproduction(name, finding)}});
    }
    for (const std::string& note : outcome.notes)
      notes.push_back({{"subject", name}, {"message", note}});
    if (name.find('.') != std::string::npos) ops.push_back(name);
    omissions.insert(outcome.omissions.begin(), outcome.omissions.end());
    cases += outcome.cases;
  }
  const Json summary{{"findings", findings},
                     {"notes", notes},
                     {"ops", ops},
                     {"cases", cases},
                     {"not_checked", omissions}};
  if (!options.report) json ? print_json(summary) : print_as_text(summary);
  return findings.empty();
}

}  // namespace tl::host
