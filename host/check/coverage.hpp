#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cases.hpp"
#include "report.hpp"
#include "tl/print.hpp"

namespace tl::host::checks {

/// What an op's cases have reached, so that it cannot pass by refusing them.
class Coverage {
 public:
  /// `refusal` is empty if the op took the case.
  void note(const Case& tried, const OpSchema& schema, const std::string& refusal) {
    const auto& shapes = tried.sample.shapes;
    const auto has_elements = [](const Shape& shape) { return element_count(shape) > 0; };
    if (!std::all_of(shapes.begin(), shapes.end(), has_elements) && !tried.declared) return;
    const std::string reason = refusal.empty() ? "" : tried.text(schema) + ": " + refusal;
    const auto keep_first = [&](auto& reasons, auto key) {
      if (reason.empty() || !reasons.contains(key)) reasons[key] = reason;
    };
    keep_first(by_dtype_, tried.dtype);
    if (refusal.empty() && !shapes.empty()) ranks_.insert(shapes[0].size());
    if (tried.declared) keep_first(by_sample_, *tried.declared);  // it need not suit every dtype
  }

  void report_gaps(const std::string& op, const OpSchema& schema, Report& report) const {
    for (const auto& [number, reason] : by_sample_) {
      if (!reason.empty())
        report.find("samples", fmt::format("it refuses its own sample {}, {}", number, reason));
    }
    const bool takes_some = std::any_of(by_dtype_.begin(), by_dtype_.end(),
                                        [](auto& entry) { return entry.second.empty(); });
    for (const auto& [dtype, reason] : by_dtype_) {
      if (reason.empty()) continue;
      report.find("samples", takes_some
                                 ? fmt::format("it declares {}, but refused every such call, as {}",
                                               dtype, reason)
                                 : "it took none of the calls that were guessed, such as " +
                                       reason + "; give it schema.samples");
    }
    if (takes_some && schema.samples.empty() && !schema.inputs.empty() && ranks_.size() < 3) {
      report.omit(
          fmt::format("{} took {} only at rank {}; if it takes more, give it schema.samples", op,
                      schema.inputs[0].name, fmt::join(ranks_, " and ")));
    }
    if (!schema.pure) report.omit(op + " is impure, so its results were compared with nothing");
    if (has_gradient && !confirms_gradient) {
      report.omit("finite differences could not judge the gradient of " + op +
                  "; give its inputs a range where it is smooth");
    }
  }

  bool has_gradient = false;
  bool confirms_gradient = false;

 private:
  std::set<std::size_t> ranks_;  // of the first input
  // The first reason for refusing, or nothing once one was taken.
  std::map<DType, std::string> by_dtype_;
  std::map<std::size_t, std::string> by_sample_;
};

}  // namespace tl::host::checks
