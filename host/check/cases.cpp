#include "cases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <set>

#include "tl/print.hpp"

namespace tl::host::checks {
namespace {

/// The standard's distributions differ between libraries, and its engines do not.
double draw(std::mt19937& random, Range range) {
  return range.low + (range.high - range.low) * (static_cast<double>(random()) / 0x1p32);
}

void put_extremes(std::vector<Number>& numbers, bool is_whole, unsigned seed) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  // The integer is far outside a table, and yet quick to count up to.
  const auto extremes =
      is_whole ? std::vector<double>{1e7, -1e7, -1, 0}
               : std::vector<double>{std::nan(""), infinity, -infinity, 1e30, -1e30, 0};
  for (std::size_t i = 0; i < std::min(numbers.size(), extremes.size()); ++i)
    numbers[i] = extremes[(i + seed) % extremes.size()];
}

DType dtype_for(const InputSchema& input, DType shared) {
  if (input.dtypes.empty()) return shared;
  for (const DType preferred : {DType::int64, shared}) {
    if (input.dtypes.contains(preferred)) return preferred;
  }
  return *std::find_if(every_dtype.begin(), every_dtype.end(),
                       [&](DType dtype) { return input.dtypes.contains(dtype); });
}

std::string name_of(const OpSchema& schema, std::size_t index) {
  const InputSchema& input = input_of(schema, index);
  return input.variadic ? fmt::format("{}{}", input.name, index + 1 - schema.inputs.size())
                        : input.name;
}

bool is_variadic(const OpSchema& schema) {
  return !schema.inputs.empty() && schema.inputs.back().variadic;
}

/// The sample without each optional input in turn, and with fewer and more variadic ones.
void add_other_counts(std::vector<Sample>& samples, const OpSchema& schema, const Sample& sample) {
  if (is_variadic(schema) && !sample.shapes.empty())
    samples.emplace_back(sample).shapes.push_back(sample.shapes.back());
  for (std::size_t count = sample.shapes.size(); count-- > 1;) {
    if (count < schema.inputs.size() && !schema.inputs[count].optional) break;
    samples.emplace_back(sample).shapes.resize(count);
  }
}

/// Every input in one shape; and all but the first as a vector along one of its last two axes.
void add_guesses(std::vector<Sample>& samples, const OpSchema& schema, const Shape& shape) {
  const std::size_t count = schema.inputs.size() + (is_variadic(schema) ? 1 : 0);
  samples.push_back({std::vector(count, shape)});
  if (count < 2 || shape.size() < 2) return;
  for (const std::int64_t extent : std::set{shape.back(), shape[shape.size() - 2]}) {
    samples.push_back({std::vector(count, Shape{extent})});
    samples.back().shapes[0] = shape;
  }
}

/// The sample with each of its extents in turn changed wherever it occurs.
void add_resized(std::vector<Sample>& samples, const Sample& sample, std::int64_t size) {
  std::set<std::int64_t> extents;
  for (const Shape& shape : sample.shapes) extents.insert(shape.begin(), shape.end());
  for (const std::int64_t extent : extents) {
    for (Shape& shape : samples.emplace_back(sample).shapes)
      std::replace(shape.begin(), shape.end(), extent, size);
  }
}

/// Shapes that it should likely refuse: one input short along one axis, and every extent odd.
void add_misfits(std::vector<Sample>& samples, const Sample& sample) {
  Sample odd = sample;
  for (std::size_t input = 0; input < sample.shapes.size(); ++input) {
    for (std::size_t axis = 0; axis < sample.shapes[input].size(); ++axis) {
      odd.shapes[input][axis] |= 1;
      if (sample.shapes.size() > 1 && sample.shapes[input][axis] > 0)
        --samples.emplace_back(sample).shapes[input][axis];
    }
  }
  samples.push_back(odd);
}

Sample with_attribute(Sample sample, const std::string& name, const Value& value) {
  std::erase_if(sample.attributes, [&](const NamedValue& given) { return given.name == name; });
  sample.attributes.push_back({name, value});
  return sample;
}

/// A forgotten factor does not show while it is 1.
void add_other_attributes(std::vector<Sample>& samples, const OpSchema& schema,
                          const Sample& sample) {
  for (const AttributeSchema& attribute : schema.attributes) {
    const auto given = std::ranges::find(sample.attributes, attribute.name, &NamedValue::name);
    const Value& usual = given != sample.attributes.end() ? given->value : attribute.default_value;
    const auto add = [&](const Value& other) {
      samples.push_back(with_attribute(sample, attribute.name, other));
    };
    const bool is_set = usual.has_value();
    if (attribute.type == ValueType::real) {
      add(!is_set || usual.as<double>() == 0 ? 0.25 : usual.as<double>() * 1.5);
    } else if (attribute.type == ValueType::boolean) {
      add(!is_set || !usual.as<bool>());
    } else if (usual.type() == ValueType::integer && usual.as<std::int64_t>() < INT64_MAX) {
      add(usual.as<std::int64_t>() + 1);
    }
  }
}

/// A degree, a mode or an axis often has a branch of its own for each value.
void add_small_integers(std::vector<Sample>& samples, const OpSchema& schema,
                        const Sample& sample) {
  for (const AttributeSchema& attribute : schema.attributes) {
    for (std::int64_t value = -2; value <= 8 && attribute.type == ValueType::integer; ++value)
      samples.push_back(with_attribute(sample, attribute.name, value));
  }
}

std::vector<Sample> variations_of(const Sample& sample, const OpSchema& schema) {
  std::vector<Sample> variations;
  add_other_attributes(variations, schema, sample);
  add_small_integers(variations, schema, sample);
  return variations;
}

std::vector<Sample> plain_samples(const OpSchema& schema) {
  std::vector<Sample> plain = schema.samples;
  for (const Shape& shape : {Shape{3, 4}, {6}, {4, 4}, {2, 3, 4}, {2, 2, 3, 4}})
    add_guesses(plain, schema, shape);
  return plain;
}

std::vector<Sample> small_guesses(const OpSchema& schema) {
  const std::vector<Sample> plain = plain_samples(schema);
  std::vector<Sample> samples(plain.begin() + std::ssize(schema.samples), plain.end());
  for (const Sample& sample : plain) {
    add_other_attributes(samples, schema, sample);
    add_other_counts(samples, schema, sample);
  }
  for (const Shape& shape : {Shape{}, {1}, {0}, {3, 0}, {0, 4}, {37}, {7, 19}})
    add_guesses(samples, schema, shape);
  for (const Sample& sample : schema.samples) {
    for (const std::int64_t size : {0, 1, 19}) add_resized(samples, sample, size);
  }
  return samples;
}

std::vector<Sample> large_guesses(const OpSchema& schema, std::initializer_list<Shape> shapes) {
  std::vector<Sample> samples;
  for (const Shape& shape : shapes) add_guesses(samples, schema, shape);
  if (!schema.samples.empty()) add_resized(samples, schema.samples[0], 6002);
  std::erase_if(samples, [](const Sample& sample) {
    return std::any_of(sample.shapes.begin(), sample.shapes.end(), [](const Shape& shape) {
      return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<>()) > 3e5;
    });
  });
  return samples;
}

/// Where a threshold or a cap sets in, where exp overflows float32, where a square overflows
/// float16 or vanishes in it, and where a sum that is kept in a half type stalls.
void add_hard_numbers(std::vector<Case>& cases, const OpSchema& schema, DType dtype) {
  std::vector<Sample> samples = plain_samples(schema);
  add_guesses(samples, schema, {7, 19});
  for (const double size : {50.0, 120.0, 500.0, 1e-4}) {
    for (const Sample& sample : samples) cases.push_back({sample, dtype, {-size, size}});
  }
  // A cap or a shortcut is often behind an attribute.
  const std::vector<Sample> few{samples.front(), samples.back()};
  for (const Sample& sample : schema.samples.empty() ? few : schema.samples) {
    for (const Sample& variation : variations_of(sample, schema)) {
      for (const double size : {2.0, 50.0, 500.0})
        cases.push_back({variation, dtype, {-size, size}});
    }
  }
  if (!dtypes::halves.contains(dtype)) return;
  for (const Sample& sample : large_guesses(schema, {{6002}, {2, 6002}, {6002, 2}}))
    cases.push_back({sample, dtype, {0.2, 2}});
}

/// Each comes after a call with the sample's own attributes, or else after the first sample.
void add_second_calls(std::vector<Case>& cases, const OpSchema& schema, DType dtype) {
  for (const Sample& sample : plain_samples(schema)) {
    const Sample& first = schema.samples.empty() ? sample : schema.samples[0];
    cases.push_back({.sample = sample, .dtype = dtype, .earlier = first});
    for (const Sample& variation : variations_of(sample, schema))
      cases.push_back({.sample = variation, .dtype = dtype, .earlier = sample});
  }
}

}  // namespace

const InputSchema& input_of(const OpSchema& schema, std::size_t index) {
  return schema.inputs.at(std::min(index, schema.inputs.size() - 1));
}

std::string Case::text(const OpSchema& schema) const {
  std::vector<std::string> parts;
  parts.reserve(sample.shapes.size());
  for (const Shape& shape : sample.shapes)
    parts.push_back(name_of(schema, parts.size()) + " " + to_string(Dims(shape)));
  for (const auto& [name, value] : sample.attributes)
    parts.push_back(name + "=" + to_string(value));
  if (elements == Elements::extreme) parts.emplace_back("with NaN, infinite and huge elements");
  if (is_hard()) parts.push_back(fmt::format("from {} to {}", floats.low, floats.high));
  return fmt::format("{} {}", dtype, fmt::join(parts, ", "));
}

Arrays Case::draw_inputs(const OpSchema& schema, unsigned seed) const {
  std::mt19937 random(seed);
  Arrays inputs;
  for (const Shape& shape : sample.shapes) {
    const InputSchema& input = input_of(schema, inputs.size());
    const DType own = dtype_for(input, dtype);
    const bool is_whole = !dtypes::inexact.contains(own);
    // An input with dtypes of its own is likely an index, and any other integer may be a divisor.
    const Range range = input.range.low < input.range.high               ? input.range
                        : !is_whole                                      ? floats
                        : own == DType::boolean || !input.dtypes.empty() ? Range{0, 2}
                                                                         : Range{1, 10};
    std::vector<Number> numbers(element_count(shape));
    for (Number& z : numbers)
      z = is_whole ? Number(std::floor(draw(random, range)))
                   : Number{draw(random, range), draw(random, range)};
    if (elements == Elements::extreme) put_extremes(numbers, is_whole, seed);
    if (elements == Elements::zeros && inputs.empty() && range.low <= 0 && range.high > 0)
      std::ranges::fill(numbers, 0);
    inputs.push_back(Array::of(name_of(schema, inputs.size()), own, shape, numbers));
  }
  return inputs;
}

std::vector<Case> cases_for(const OpSchema& schema) {
  std::vector<DType> order{DType::float64, DType::float32};  // the likeliest to be read first
  std::copy_if(every_dtype.begin(), every_dtype.end(), std::back_inserter(order),
               [](DType dtype) { return dtype != DType::float64 && dtype != DType::float32; });
  std::erase_if(order, [&](DType dtype) { return !schema.dtypes.contains(dtype); });

  std::vector<Case> cases;
  const std::vector<Sample> guesses = small_guesses(schema);
  for (const DType dtype : order) {
    for (std::size_t i = 0; i < schema.samples.size(); ++i)
      cases.push_back({schema.samples[i], dtype, {-2, 2}, i});
    for (const Sample& sample : guesses) cases.push_back({sample, dtype});
  }
  // For a function of positive numbers, and for pieces that lie further out.
  for (const Case& usual : std::vector(cases)) {
    if (usual.dtype != order[0] || !dtypes::inexact.contains(usual.dtype)) continue;
    for (const Range range : {Range{0.2, 0.9}, {-8, 8}})
      cases.push_back({usual.sample, usual.dtype, range});
  }
  std::vector<Sample> misfits;
  for (const Sample& sample : plain_samples(schema)) {
    add_misfits(misfits, sample);
    cases.push_back({.sample = sample, .dtype = order.at(0), .elements = Elements::extreme});
    cases.push_back({.sample = sample, .dtype = order[0], .elements = Elements::zeros});
  }
  for (const Sample& sample : misfits) cases.push_back({sample, order[0]});
  // Enough for several threads.
  for (const Sample& sample : large_guesses(schema, {{70001}, {262, 262}})) {
    cases.push_back(
        {sample, schema.dtypes.contains(DType::float32) ? DType::float32 : order.at(0), {0.2, 2}});
  }
  for (const DType dtype : order) {
    if (dtypes::inexact.contains(dtype)) add_hard_numbers(cases, schema, dtype);
  }
  for (const DType dtype : order) {
    if (dtype == order[0] || dtype == DType::float32) add_second_calls(cases, schema, dtype);
  }
  return cases;
}

Array draw_upstream(const Array& output) {
  std::mt19937 random(1);
  const auto weight = [&] {
    const double size = std::round(draw(random, {64, 192})) / 128;
    return random() % 2 == 0 ? size : -size;
  };
  std::vector<Number> numbers = output.numbers();
  for (Number& z : numbers) z = std::isfinite(std::abs(z)) ? Number{weight(), weight()} : 0;
  return Array::of("the upstream gradient", output.dtype, output.shape, numbers);
}

}  // namespace tl::host::checks
