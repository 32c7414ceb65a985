#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace tl::host::checks {

using Bytes = std::vector<std::byte>;

struct Finding {
  std::string check;
  std::string message;
  std::optional<std::size_t> case_number;
};

/// What became of one op, or of one plugin's files.
struct Outcome {
  std::vector<Finding> findings;
  std::set<std::string> omissions;  ///< what could not be checked here, and why
  std::vector<std::string> notes;   ///< what may be by design
  std::vector<Bytes> results;       ///< of one case, if only those were asked for
  std::size_t cases = 0;
  bool is_complete = false;

  /// The case that was last begun.
  std::optional<std::size_t> case_number;
  std::string case_text;

  /// In that case. Only a check's first finding is kept.
  void add(const std::string& check, const std::string& message);
  bool has(const std::string& check) const;
};

/// An Outcome, each step of which goes to a file at once, so that it outlasts a crash.
class Report {
 public:
  /// To no file, if the path is empty.
  explicit Report(const std::filesystem::path& file) : file_(file) {}
  static Outcome read(std::istream& lines);

  void begin(std::optional<std::size_t> case_number, const std::string& case_text);
  void count_case();
  void find(const std::string& check, const std::string& message);
  void note(const std::string& message);
  void give_result(const Bytes& bytes);
  void omit(const std::string& what);
  void complete();

  const Outcome& outcome() const { return outcome_; }

 private:
  template <class Event>
  void record(const Event& event);

  Outcome outcome_;
  std::ofstream file_;
};

}  // namespace tl::host::checks
