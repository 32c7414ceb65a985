// Finds what there is to check, runs each part in a child process, and prints the findings.

#include <unistd.h>

#include <atomic>
#include <future>
#include <random>
#include <thread>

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

class Checker {
 public:
  Checker(const SearchPath& search, const CheckOptions& options)
      : given_(search), search_(search), options_(options) {
    search_.folders.insert(search_.folders.begin(), options.folder);
    Registry own({.log_level = LogLevel::off});
    own.load_plugins(options.folder);
    plugins_ = own.plugins();
    problems_ = own.problems();
    if (plugins_.empty() && problems_.empty()) {
      fail(ErrorKind::not_found, "there is no plugin manifest in ", options.folder,
           "; name the folder that has them, such as build/plugins");
    }
  }

  std::vector<Subject> run() const {
    if (options_.subject) {
      const bool is_here = options_.in_process || options_.report;
      if (!is_here && find_plugin(*options_.subject) == nullptr)
        checks::quiet_registry(search_).get(*options_.subject);
      return {{*options_.subject,
               is_here ? run_here(*options_.subject) : run_in_child(*options_.subject)}};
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
    std::vector<std::string> words = arguments_for(subject, finding.case_number);
    words.insert(words.begin(), this_program().string());
    if (!subject.empty()) words.emplace_back("--in-process");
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
      for (const OpDescription& op : plugins_[i].description.ops) names.insert(op.full_name());
      for (const AddedKernel& kernel : plugins_[i].description.kernels) names.insert(kernel.op);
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
      words.insert(words.end(), {"--plugins", fs::absolute(folder).string()});
    if (given_.without_standard) words.emplace_back("--no-standard-plugins");
    words.insert(words.end(), {"check", fs::absolute(options_.folder).string()});
    if (!subject.empty()) words.insert(words.end(), {"--only", subject});
    if (case_number) words.insert(words.end(), {"--case", std::to_string(*case_number)});
    if (options_.seconds != CheckOptions().seconds)
      words.insert(words.end(), {"--seconds", fmt::to_string(options_.seconds)});
    return words;
  }

  Outcome run_here(const std::string& subject) const {
    checks::Report report(options_.report);
    if (options_.report)
      dup2(STDERR_FILENO, STDOUT_FILENO);  // what a plugin prints is not the parent's JSON
    std::promise<void> ended;
    const std::jthread time_limit([&, end = ended.get_future()] {
      if (end.wait_for(std::chrono::duration<double>(options_.seconds)) ==
          std::future_status::ready)
        return;
      report.find("hang",
                  fmt::format("it had not ended after {} s; if it is only slow, raise --seconds",
                              options_.seconds));
      if (!options_.report)
        fmt::print(stderr, "{}: hang: {}\n", subject, report.outcome().findings.back().message);
      std::_Exit(1);
    });
    const auto on_exit = std::move(ended);  // breaking the promise ends the wait too
    if (const InstalledPlugin* plugin = find_plugin(subject)) {
      checks::check_files(search_, *plugin, report);
    } else {
      checks::check_op(search_, subject, options_.only_case, report);
    }
    report.complete();
    return report.outcome();
  }

  Outcome run_in_child(const std::string& subject) const {
    std::random_device random;
    const fs::path folder =
        fs::temp_directory_path() / fmt::format("tl-check-{:08x}{:08x}", random(), random());
    fs::create_directory(folder);
    std::vector<std::string> arguments = arguments_for(subject, options_.only_case);
    arguments.insert(arguments.end(), {"--report", (folder / "report").string()});
    const std::string ending = run_again(arguments);
    Outcome outcome = checks::Report::read(folder / "report");
    fs::remove_all(folder);
    if (!outcome.has("hang") &&
        (!outcome.is_complete || (!ending.empty() && outcome.findings.empty()))) {
      outcome.add("crash", "the process " + (ending.empty() ? "exited early" : ending));
    }
    return outcome;
  }

  void run_in_children(std::vector<Subject>& subjects) const {
    std::atomic<std::size_t> next = 0;
    std::vector<std::future<void>> workers(std::max(1U, std::thread::hardware_concurrency()));
    for (auto& worker : workers) {
      worker = std::async(std::launch::async, [&] {
        for (std::size_t i = next++; i < subjects.size(); i = next++)
          subjects[i].outcome = run_in_child(subjects[i].name);
      });
    }
    for (auto& worker : workers) worker.get();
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
  for (const Json& omission : summary["not_checked"])
    fmt::print("not checked: {}\n", text(omission));
  fmt::print("ops: {}, cases: {}, findings: {}\n", summary["ops"].size(),
             summary["cases"].get<std::size_t>(), summary["findings"].size());
}

}  // namespace

bool check(const SearchPath& search, const CheckOptions& options, bool json) {
  const Checker checker(search, options);
  Json findings = Json::array();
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
    if (name.find('.') != std::string::npos) ops.push_back(name);
    omissions.insert(outcome.omissions.begin(), outcome.omissions.end());
    cases += outcome.cases;
  }
  const Json summary{
      {"findings", findings}, {"ops", ops}, {"cases", cases}, {"not_checked", omissions}};
  if (!options.report) json ? print_json(summary) : print_as_text(summary);
  return findings.empty();
}

}  // namespace tl::host
