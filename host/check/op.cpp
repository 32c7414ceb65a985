#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <list>
#include <thread>

#include "cases.hpp"
#include "coverage.hpp"
#include "differences.hpp"
#include "guarded_memory.hpp"
#include "notes.hpp"
#include "second_call.hpp"
#include "subjects.hpp"
#include "tl/print.hpp"
#include "widening.hpp"

namespace tl::host::checks {
namespace {

// As floats these are about 0.046 and -24.
constexpr unsigned char usual_filler = 0x3d;
constexpr unsigned char other_filler = 0xc1;

constexpr int thread_count = 4;
constexpr std::size_t most_bytes_for_differences = 4096;
// An output may grow as the square of a guessed size.
constexpr std::size_t most_bytes_for_a_guess = 32 << 20;

std::size_t bytes_in(const Arrays& arrays) {
  return std::accumulate(
      arrays.begin(), arrays.end(), std::size_t{0},
      [](std::size_t sum, const Array& array) { return sum + array.bytes.size(); });
}

/// Never destroyed, since an op may keep a tensor in a static variable.
GuardedMemory& lasting_memory() {
  static auto* const memory = new GuardedMemory;
  return *memory;
}

/// Another way to run the op, which should give much the same.
struct Variant {
  std::string name;
  const Registry* registry;
  Device device;
  DTypes dtypes = tl::dtypes::all;
};

class OpChecker {
 public:
  OpChecker(const SearchPath& search, std::string op, const FreshRun& run_afresh, Report& report)
      : search_(search),
        op_(std::move(op)),
        report_(report),
        registry_(make_registry(1)),
        threaded_(make_registry(thread_count)),
        schema_(registry_.schema(op_)),
        second_calls_(registry_, run_afresh) {
    find_variants();
  }

  void run(std::optional<std::size_t> only_case) {
    const std::vector<Case> cases = cases_for(schema_);
    const std::size_t first = only_case.value_or(0);
    if (first >= cases.size())
      return report_.find("samples",
                          fmt::format("it has only {} cases, numbered from 0", cases.size()));
    for (std::size_t number = first; number < (only_case ? first + 1 : cases.size()); ++number) {
      const Case& current = cases[number];
      report_.begin(number, current.text(schema_));
      if (current.elements == Elements::extreme) {
        try_extreme_case(current, number);
        if (is_broken_) return;
        continue;
      }
      const std::string refusal = try_case(current, number);
      if (is_broken_) return;
      if (only_case && !refusal.empty()) report_.omit("it refuses that case: " + refusal);
      coverage_.note(current, schema_, refusal);
    }
    report_.begin({}, "");
    if (!only_case && report_.outcome().findings.empty())
      coverage_.report_gaps(op_, schema_, report_);
  }

 private:
  Registry make_registry(int threads, InstructionSet set = best_instruction_set()) {
    Registry registry = quiet_registry(
        search_, {.threads = threads, .cache_bytes = 0, .memory = &memory_, .cpu = set});
    registry.schema(op_);  // so that what it allocates to start is not laid to a case
    return registry;
  }

  void find_variants() {
    const auto plugins = registry_.plugins();
    const bool has_several_builds = std::any_of(plugins.begin(), plugins.end(), [&](auto& plugin) {
      return plugin.description.name == registry_.get(op_).plugin &&
             plugin.description.instruction_sets.size() > 1;
    });
    for (const InstructionSet set : {InstructionSet::baseline, InstructionSet::avx2}) {
      if (set >= best_instruction_set() || !has_several_builds) continue;
      variants_.push_back(
          {std::string(to_string(set)), &narrower_.emplace_back(make_registry(1, set)), cpu});
    }
    const auto kernels = registry_.kernels(op_);
    for (const DeviceStatus& status : registry_.devices()) {
      const std::string kind = status.name.substr(0, status.name.find(':'));
      const auto serves = [&](const KernelDescription& kernel) {
        return kernel.device == kind || kernel.device == "any";
      };
      if (kind == "cpu" || std::none_of(kernels.begin(), kernels.end(), serves)) continue;
      if (!status.available)
        report_.omit(fmt::format("nothing ran on {}: {}", kind, status.details));
      if (status.name == kind + ":0")
        variants_.push_back({kind, &registry_, registry_.device(kind), status.dtypes});
    }
  }

  Trial trial_of(const Case& current) {
    memory_.limit_buffers_to(current.declared ? PTRDIFF_MAX : most_bytes_for_a_guess);
    return {op_, schema_, registry_.get(op_).derivative != "none", current.sample.attributes};
  }

  void try_extreme_case(const Case& current, std::size_t number) {
    try {
      trial_of(current).run(registry_, current.draw_inputs(schema_, number));
      report_.count_case();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it may refuse them
    }
    is_broken_ = !expect_none("overrun", memory_.damage(), "it wrote ");
  }

  /// Returns the op's reason, if it refuses the inputs as it may.
  std::string try_case(const Case& current, std::size_t number) {
    const Trial trial = trial_of(current);
    const Arrays inputs = current.draw_inputs(schema_, number);
    bool was_taken = false;
    try {
      memory_.fill_with(usual_filler);
      second_calls_.run_earlier(trial, current);
      const Results results = trial.run(registry_, inputs);
      was_taken = true;
      report_.count_case();
      is_broken_ = !is_sound(trial, inputs, results);
      if (is_broken_ || !schema_.pure) return "";
      notes_.look_at(current, schema_, inputs, results.arrays, report_);
      if (current.elements == Elements::zeros) return "";  // which is where the kinks are
      if (!current.is_hard()) compare_ways(trial, current, inputs, results);
      compare_gradients(trial, current, inputs, results);
      compare_dtypes(trial, current, inputs, results);
      expect_none("state", second_calls_.compare(trial, current, number, inputs, results.arrays),
                  "");
    } catch (const BackwardError& error) {
      report_.find("gradient", std::string("its backward pass failed: ") + error.what());
    } catch (const Error& error) {
      const std::string message = error.what();
      if (error.kind() == ErrorKind::plugin) {
        const bool is_inference = message.find("was inferred to be") != std::string::npos;
        report_.find(is_inference ? "inference" : "error", message);
      } else if (was_taken) {
        report_.find("error", "it took these inputs once, and later failed: " + message);
      } else {
        return message;
      }
    }
    return "";
  }

  /// Reports `problem` if there is one, and returns whether there was none.
  bool expect_none(const char* check, const std::string& problem, const std::string& circumstance) {
    if (!problem.empty()) report_.find(check, circumstance + problem);
    return problem.empty();
  }

  /// After one of these faults, the other checks would only repeat it.
  bool is_sound(const Trial& trial, const Arrays& inputs, const Results& results) {
    if (!expect_none("overrun", memory_.damage(), "it wrote ") ||
        !expect_none("inputs", results.change, "it changed a tensor that it was given: "))
      return false;
    // After the first run, which may fill a cache.
    const std::size_t buffers = memory_.live_buffers();
    const Arrays again = trial.run(registry_, inputs).arrays;
    if (memory_.live_buffers() > buffers)
      report_.find("leak", "each call keeps a tensor; release every handle that it takes");
    if (!schema_.pure) return true;
    if (!expect_none("repeat", first_difference(again, results.arrays, Match::exact),
                     "unless it is declared impure it must repeat itself, but on a second run "))
      return false;
    memory_.fill_with(other_filler);
    return expect_none(
        "unwritten",
        first_difference(trial.run(registry_, inputs).arrays, results.arrays, Match::exact),
        "it leaves an element unwritten, or reads outside a tensor: with other bytes in fresh "
        "memory, ");
  }

  /// Whether the op, and each that it is composed of, has a kernel there. Nothing runs to find out.
  static bool binds_on(const Registry& registry, const Device& device, const Trial& trial,
                       const Arrays& inputs) try {
    Tensors outlines;
    for (const Array& input : inputs)
      outlines.push_back(registry.meta(input.shape, input.dtype, device));
    registry.prepare(trial.op, trial.attributes).infer(outlines);
    return true;
  } catch (const Error& error) {
    return error.kind() != ErrorKind::device && error.kind() != ErrorKind::dtype;
  }

  void compare_ways(const Trial& trial, const Case& current, const Arrays& inputs,
                    const Results& results) {
    const Arrays& want = results.arrays;
    expect_none("repeat",
                first_difference(trial.forward(registry_, inputs),
                                 {want.begin(), want.begin() + schema_.outputs}, Match::close),
                "with no tape, ");
    expect_none("strides",
                first_difference(trial.run(registry_, inputs, {.is_scattered = true}).arrays, want,
                                 Match::close),
                "with strided inputs, ");
    for (const auto& [name, registry, device, held] : variants_) {
      try {
        const Results got = trial.run(*registry, inputs, {device});
        const std::string difference = first_difference(got.arrays, want, Match::close);
        if (!difference.empty() && !is_ill_conditioned(trial, current, inputs, got, want))
          report_.find("variants", fmt::format("on {}, {}", name, difference));
      } catch (const Error& error) {
        const bool lacks_kernel = !binds_on(*registry, device, trial, inputs);
        if (held != dtypes::all && (lacks_kernel || error.kind() == ErrorKind::dtype)) {
          report_.omit("nothing ran on " + name + " in the dtypes that it lacks");
        } else if (lacks_kernel) {
          report_.omit(error.what());
        } else {
          report_.find("variants", "on " + name + ", it failed: " + error.what());
        }
      }
    }
    if (schema_.form == Form::elementwise) compare_elements_alone(trial, inputs, want[0]);
    if (current.dtype == DType::float32 || !schema_.dtypes.contains(DType::float32))
      compare_threads(trial, current, inputs, want);
    expect_none("overrun", memory_.damage(), "it wrote ");
  }

  /// Whether float32 sums in another order could explain the difference.
  bool is_ill_conditioned(const Trial& trial, const Case& current, const Arrays& inputs,
                          const Results& got, const Arrays& want) const {
    return current.dtype == DType::float32 && std::ranges::all_of(want, &Array::is_finite) &&
           std::ranges::equal(got.arrays, want, {}, &Array::shape, &Array::shape) &&
           !compare_with_wider(registry_, trial, inputs, got, current, current.dtype);
  }

  void compare_dtypes(const Trial& trial, const Case& current, const Arrays& inputs,
                      const Results& results) {
    const auto wide = wider_than(current.dtype, schema_);
    if (!wide) return;
    const auto found = compare_with_wider(registry_, trial, inputs, results, current, *wide);
    if (found) report_.find(found->is_overflow ? "overflow" : "dtypes", found->text);
  }

  void compare_gradients(const Trial& trial, const Case& current, const Arrays& inputs,
                         const Results& results) {
    if (schema_.surrogate_gradient || results.gradients.empty() ||
        report_.outcome().has("gradient"))
      return;
    coverage_.has_gradient = true;
    // Tiny numbers are smaller than a step. Far out, the widest dtype vouches for the others.
    if (current.is_tiny() || (current.is_far_out() && wider_than(current.dtype, schema_))) return;
    if (coverage_.confirms_gradient && !current.declared &&
        bytes_in(inputs) > most_bytes_for_differences)
      return;
    const GradientVerdict verdict = judge_gradients(registry_, trial, inputs, results);
    coverage_.confirms_gradient = coverage_.confirms_gradient || verdict.confirms;
    expect_none("gradient", verdict.fault, "");
  }

  /// A loop's last few elements often take a path of their own.
  void compare_elements_alone(const Trial& trial, const Arrays& inputs, const Array& output) {
    const std::size_t count = element_count(output.shape);
    for (const std::size_t position : {std::size_t{0}, count / 2, count - 1}) {
      if (position >= count) continue;
      Arrays alone;
      for (const Array& input : inputs) alone.push_back(input.element_at(output.shape, position));
      expect_none("sizes",
                  first_difference(trial.forward(registry_, alone),
                                   {output.element_at(output.shape, position)}, Match::close),
                  "from the operands of " + output.element_name(position) + " alone, ");
    }
  }

  void compare_threads(const Trial& trial, const Case& current, const Arrays& inputs,
                       const Arrays& want) {
    expect_none("threads",
                first_difference(trial.run(threaded_, inputs).arrays, want, Match::exact),
                "in a registry of four threads, ");
    std::vector<std::pair<Arrays, Arrays>> jobs;
    for (unsigned seed = 0; seed < thread_count; ++seed) {
      try {
        Arrays own = current.draw_inputs(schema_, ~seed);
        jobs.emplace_back(own, trial.run(registry_, own).arrays);
      } catch (const Error&) {
        jobs.emplace_back(inputs, want);
      }
    }
    std::atomic<int> ready = 0;
    std::vector<std::future<std::string>> differences;
    differences.reserve(jobs.size());
    for (const auto& job : jobs) {
      differences.push_back(std::async(std::launch::async, [&] {
        for (++ready; ready < thread_count;) std::this_thread::yield();
        std::string difference;
        for (int round = 0; round < 3 && difference.empty(); ++round)
          difference =
              first_difference(trial.run(registry_, job.first).arrays, job.second, Match::exact);
        return difference;
      }));
    }
    for (auto& difference : differences)
      expect_none("threads", difference.get(), "while other threads call it, ");
  }

  const SearchPath& search_;
  std::string op_;
  Report& report_;
  GuardedMemory& memory_ = lasting_memory();
  Registry registry_;
  Registry threaded_;
  std::list<Registry> narrower_;
  OpSchema schema_;
  SecondCalls second_calls_;
  std::vector<Variant> variants_;
  bool is_broken_ = false;
  Coverage coverage_;
  Notes notes_;
};

}  // namespace

void check_op(const SearchPath& search, const std::string& op, std::optional<std::size_t> only_case,
              const FreshRun& run_afresh, Report& report) {
  report.begin({}, "loading it");
  std::optional<OpChecker> checker;
  try {
    checker.emplace(search, op, run_afresh, report);
  } catch (const Error& error) {
    return report.find("manifest", error.what());
  }
  checker->run(only_case);
}

void give_results(const SearchPath& search, const std::string& op, std::size_t case_number,
                  Report& report) {
  const Registry registry = quiet_registry(search, {.threads = 1, .memory = &lasting_memory()});
  const OpSchema schema = registry.schema(op);
  const Case only = cases_for(schema).at(case_number);
  const Trial trial{op, schema, registry.get(op).derivative != "none", only.sample.attributes};
  for (const Array& result : trial.run(registry, only.draw_inputs(schema, case_number)).arrays)
    report.give_result(result.bytes);
}

}  // namespace tl::host::checks
