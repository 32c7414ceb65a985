#include "measure.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "tl/tape.hpp"

namespace accuracy {
namespace {

template <class T>
using Wider = std::conditional_t<std::is_same_v<T, float>, double, long double>;
template <class T>
using Limits = std::numeric_limits<T>;

/// Below this, a result that is not correctly rounded need only be as small.
template <class T>
constexpr double negligible = std::is_same_v<T, float> ? 1e-35 : 1e-300;

template <class T>
Wider<T> ulp(Wider<T> x) {
  const auto bounded =
      static_cast<double>(std::clamp<Wider<T>>(std::abs(x), Limits<T>::min(), Limits<T>::max()));
  const auto binade = std::bit_cast<double>(std::bit_cast<std::uint64_t>(bounded) >> 52 << 52);
  return Wider<T>{binade} * Limits<T>::epsilon();
}

struct Leniency {
  bool ignores_negligible = true;
  bool in_ulp_of_one = false;
  double allowance = 0;
};

template <class T>
double error_in_ulp(T got, Wider<T> want, Leniency leniency) {
  if (got == static_cast<T>(want) || (std::isnan(got) && std::isnan(want))) return 0;
  if (std::isnan(got) || std::isnan(want)) return Limits<double>::infinity();
  if (leniency.ignores_negligible && std::abs(want) < negligible<T> &&
      std::abs(got) < negligible<T>) {
    return 0;
  }
  const Wider<T> past_largest = Wider<T>{Limits<T>::max()} + ulp<T>(Limits<T>::max());
  const auto finite = [&](Wider<T> x) { return std::clamp(x, -past_largest, past_largest); };
  return static_cast<double>((std::abs(finite(got) - finite(want)) - leniency.allowance) /
                             ulp<T>(leniency.in_ulp_of_one ? 1 : want));
}

Exact<double> exact(const Reference& reference, double x) { return reference.for_float(x); }
Exact<long double> exact(const Reference& reference, long double x) {
  return reference.for_double(x);
}

/// The op's value, and then its derivative in each input.
tl::Tensors run(const tl::Registry& registry, const std::string& op, const tl::Tensors& inputs) {
  const auto [value, tape] = tl::with_tape([&] { return registry.call(op, inputs); });
  tl::Tensors results = tape.gradient(value, inputs);
  results.insert(results.begin(), value);
  for (tl::Tensor& result : results) result = result.to(tl::cpu);
  return results;
}

template <class T>
T any_bits(std::mt19937_64& random) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  return std::bit_cast<T>(static_cast<Bits>(random()));
}

double uniform(std::mt19937_64& random, double limit) {
  return std::uniform_real_distribution<double>(-limit, limit)(random);
}

}  // namespace

Meter::Meter() {
  using Set = tl::InstructionSet;
  for (const Set set : {Set::baseline, Set::avx2, Set::avx512}) {
    if (set > tl::best_instruction_set()) break;
    registries_.push_back(tl::Registry::with_standard_ops({.threads = 1, .cpu = set}));
  }
}

Meter::Meter(tl::Registry registry, std::string device) : device_(std::move(device)) {
  registries_.push_back(std::move(registry));
}

template <class T>
void Meter::measure(const Reference& reference, const std::vector<T>& inputs,
                    std::vector<Errors>& errors) const {
  std::vector<tl::Tensors> results;
  std::vector<Exact<const T*>> got;
  for (const tl::Registry& registry : registries_) {
    const auto& pair =
        results.emplace_back(run(registry, reference.op, {registry.tensor(inputs).to(device_)}));
    got.push_back({pair[0].template data<T>(), pair[1].template data<T>()});
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Wider<T> x = inputs[i];
    const auto at = static_cast<double>(x);
    const auto want = exact(reference, x);
    const auto is_exact = [&, value = static_cast<T>(want.value),
                           slope = static_cast<T>(want.slope)](const auto& results) {
      return results.value[i] == value && results.slope[i] == slope;
    };
    if (std::all_of(got.begin(), got.end(), is_exact)) continue;  // the common case

    Leniency value{reference.bound > 0.5, reference.value_crosses_zero.contains(at)};
    Leniency slope{true, reference.slope_crosses_zero.contains(at)};
    if (reference.ill_conditioned.contains(at)) {
      const auto moved = exact(reference, x + 4 * ulp<T>(x));
      value.allowance = static_cast<double>(std::abs(moved.value - want.value));
      slope.allowance = static_cast<double>(std::abs(moved.slope - want.slope));
    }
    for (std::size_t set = 0; set < got.size(); ++set) {
      errors[set].value.note({error_in_ulp(got[set].value[i], want.value, value), at});
      if (std::isnan(want.value)) continue;  // outside the domain there is no derivative
      errors[set].slope.note({error_in_ulp(got[set].slope[i], want.slope, slope), at});
    }
  }
}

template <class T>
void Meter::measure_pow(std::size_t count, std::mt19937_64& random,
                        std::vector<Errors>& errors) const {
  std::vector<T> bases(count);
  std::vector<T> exponents(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double any = std::abs(any_bits<T>(random));
    const double base = i % 2 == 0 && std::isfinite(any) && any > 0
                            ? any
                            : std::exp(uniform(random, 1) * std::exp2(uniform(random, 6) - 3));
    bases[i] = static_cast<T>(base);
    // Mostly results spread over the dtype's whole range, and a little past it.
    const double spread = uniform(random, 1.02 * std::log(Limits<T>::max())) / std::log(bases[i]);
    exponents[i] = static_cast<T>(i % 3 == 0 || bases[i] == 1 ? uniform(random, 4) : spread);
    if (i % 7 == 0)
      std::tie(bases[i], exponents[i]) = std::pair(-bases[i], std::round(exponents[i]));
  }
  for (std::size_t set = 0; set < registries_.size(); ++set) {
    const tl::Registry& registry = registries_[set];
    const tl::Tensors got =
        run(registry, "pow",
            {registry.tensor(bases).to(device_), registry.tensor(exponents).to(device_)});
    for (std::size_t i = 0; i < count; ++i) {
      const Wider<T> x = bases[i];
      const Wider<T> y = exponents[i];
      const Wider<T> power = std::pow(x, y);
      errors[set].value.note({error_in_ulp(got[0].data<T>()[i], power, {}), bases[i]});
      errors[set].slope.note({error_in_ulp(got[1].data<T>()[i], y * power / x, {}), bases[i]});
      errors[set].slope.note(
          {error_in_ulp(got[2].data<T>()[i], power * std::log(x), {}), bases[i]});
    }
  }
}

template <class T>
std::vector<T> sample(std::size_t count, std::mt19937_64& random) {
  std::vector<T> inputs{Limits<T>::quiet_NaN()};
  for (const T special : {T{0}, T{0.5}, T{1}, T{3}, Limits<T>::denorm_min(), Limits<T>::min(),
                          Limits<T>::max(), std::log(Limits<T>::max()), Limits<T>::infinity()}) {
    for (const T x :
         {special, std::nextafter(special, T{0}), std::nextafter(special, Limits<T>::max())}) {
      inputs.insert(inputs.end(), {x, -x});
    }
  }
  while (inputs.size() < count) {
    const long double turns = std::round(uniform(random, std::exp2(uniform(random, 11) + 11)));
    inputs.insert(inputs.end(), {any_bits<T>(random), static_cast<T>(uniform(random, 4)),
                                 static_cast<T>(uniform(random, std::exp2(uniform(random, 10)))),
                                 static_cast<T>(uniform(random, std::exp2(uniform(random, 40)))),
                                 static_cast<T>(turns * std::numbers::pi_v<long double> / 2)});
  }
  return inputs;
}

template void Meter::measure(const Reference&, const std::vector<float>&,
                             std::vector<Errors>&) const;
template void Meter::measure(const Reference&, const std::vector<double>&,
                             std::vector<Errors>&) const;
template void Meter::measure_pow<float>(std::size_t, std::mt19937_64&, std::vector<Errors>&) const;
template void Meter::measure_pow<double>(std::size_t, std::mt19937_64&, std::vector<Errors>&) const;
template std::vector<float> sample(std::size_t, std::mt19937_64&);
template std::vector<double> sample(std::size_t, std::mt19937_64&);

}  // namespace accuracy
