#include "second_call.hpp"

#include "tl/print.hpp"

namespace tl::host::checks {

void SecondCalls::run_earlier(const Trial& trial, const Case& current) const try {
  if (!current.earlier) return;
  const Case earlier{*current.earlier, current.dtype};
  Trial{trial.op, trial.schema, trial.has_derivative, earlier.sample.attributes}.run(
      registry_, earlier.draw_inputs(trial.schema, ~0U));
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is a guess too
}

std::string SecondCalls::compare(const Trial& trial, const Case& current, std::size_t number,
                                 const Arrays& inputs, const Arrays& results) {
  if (!current.earlier) return "";
  // An op may be slow to start, and any two values of an attribute show that one is kept.
  std::string changed = current.earlier->shapes == current.sample.shapes ? "" : "shapes";
  std::string values;
  for (const auto& [name, value] : current.sample.attributes) {
    const auto before = std::ranges::find(current.earlier->attributes, name, &NamedValue::name);
    if (before == current.earlier->attributes.end() || to_string(before->value) != to_string(value))
      changed += " " + name;
    values += name + to_string(value);
  }
  std::set<std::string>& tried = tried_[{current.dtype, changed}];
  if (tried.size() == 2 || !tried.insert(values).second) return "";

  const std::string other = Case{*current.earlier, current.dtype}.text(trial.schema);
  const Trial::Layout interrupted{.between_passes = [&] { run_earlier(trial, current); }};
  std::string difference =
      first_difference(trial.run(registry_, inputs, interrupted).arrays, results, Match::exact);
  if (!difference.empty()) {
    return "after a call on " + other + " between its two passes, " + difference +
           "; save what backward needs in the context";
  }

  const std::vector<Bytes> fresh = run_afresh_(number).results;
  Arrays want = results;
  const auto size = [](const Array& array) { return array.bytes.size(); };
  if (std::ranges::equal(fresh, want, {}, &Bytes::size, size)) {
    for (std::size_t i = 0; i < want.size(); ++i) want[i].bytes = fresh[i];
    difference = first_difference(results, want, Match::exact);
  } else {
    difference = "its results are not shaped";
  }
  if (difference.empty()) return "";
  return "after other calls, such as on " + other + ", " + difference +
         " as in a new process; key what it keeps by all that it depends on";
}

}  // namespace tl::host::checks
