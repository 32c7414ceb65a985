#include "report.hpp"

#include <algorithm>

#include "../json.hpp"

namespace tl::host::checks {
namespace {

void apply_event(Outcome& outcome, const Json& event) {
  const std::string kind = event.at("kind");
  if (kind == "begin") {
    outcome.case_text = event.at("text");
    outcome.case_number =
        event.contains("number") ? std::optional<std::size_t>(event.at("number")) : std::nullopt;
  }
  if (kind == "count") ++outcome.cases;
  if (kind == "find") outcome.add(event.at("check"), event.at("text"));
  if (kind == "note")
    outcome.notes.push_back(outcome.case_text + ": " + event.at("text").get<std::string>());
  if (kind == "result") outcome.results.push_back(event.at("bytes"));
  if (kind == "omit") outcome.omissions.insert(event.at("text"));
  if (kind == "complete") outcome.is_complete = true;
}

}  // namespace

void Outcome::add(const std::string& check, const std::string& message) {
  if (!has(check))
    findings.push_back(
        {check, case_text.empty() ? message : case_text + ": " + message, case_number});
}

bool Outcome::has(const std::string& check) const {
  return std::any_of(findings.begin(), findings.end(),
                     [&](const Finding& found) { return found.check == check; });
}

Outcome Report::read(std::istream& lines) {
  Outcome outcome;
  for (std::string line; std::getline(lines, line);) {
    const Json event = Json::parse(line, nullptr, false);
    if (event.is_object()) apply_event(outcome, event);  // a crash may cut the last line short
  }
  return outcome;
}

template <class Event>
void Report::record(const Event& event) {
  apply_event(outcome_, event);
  file_ << json_text(event) << '\n' << std::flush;
}

void Report::begin(std::optional<std::size_t> case_number, const std::string& case_text) {
  Json event{{"kind", "begin"}, {"text", case_text}};
  if (case_number) event["number"] = *case_number;
  record(event);
}

void Report::count_case() { record(Json{{"kind", "count"}}); }
void Report::note(const std::string& message) { record(Json{{"kind", "note"}, {"text", message}}); }
void Report::give_result(const Bytes& bytes) { record(Json{{"kind", "result"}, {"bytes", bytes}}); }
void Report::omit(const std::string& what) { record(Json{{"kind", "omit"}, {"text", what}}); }
void Report::complete() { record(Json{{"kind", "complete"}}); }

void Report::find(const std::string& check, const std::string& message) {
  record(Json{{"kind", "find"}, {"check", check}, {"text", message}});
}

}  // namespace tl::host::checks
