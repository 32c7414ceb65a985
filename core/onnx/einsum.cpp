// Einsum, as diagonals, sums, and products of its operands from left to right.

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cctype>

#include "operator.hpp"

namespace tl::onnx {
namespace {

/// A label for each axis: its letter, or in an ellipsis a negative number that counts from its end.
using Labels = Shape;

/// One operand's part of the equation, or the result's.
struct Subscripts {
  explicit Subscripts(std::string text) : ellipsis(text.find("...")) {
    if (ellipsis != std::string::npos) text.erase(ellipsis, 3);
    if (!std::ranges::all_of(text, [](unsigned char c) { return std::isalpha(c) != 0; }))
      fail(ErrorKind::argument, "its equation has '", text, "' where only letters belong");
    letters.assign(text.begin(), text.end());
  }

  Labels labels(std::int64_t ellipsis_axes) const {
    Labels list = letters;
    for (std::int64_t i = 1; i <= ellipsis_axes && ellipsis != std::string::npos; ++i)
      list.insert(list.begin() + static_cast<std::int64_t>(ellipsis), -i);
    return list;
  }

  std::size_t ellipsis;  ///< how many letters come before it, if there is one
  Labels letters;
};

std::int64_t axis_of(const Labels& labels, std::int64_t label) {
  const auto found = std::ranges::find(labels, label);
  return found != labels.end() ? found - labels.begin() : -1;
}

struct Term {
  Tensor value;
  Labels labels;

  void merge_repeated_labels() {
    for (std::int64_t axis = std::ssize(labels); axis-- > 0;) {
      const std::int64_t first = axis_of(labels, labels[axis]);
      if (first == axis) continue;
      if (value.shape(first) != value.shape(axis))
        fail(ErrorKind::shape, "an operand of shape ", value.shape(), " has no such diagonal");
      value = extract_diag(value, first, axis);
      labels.erase(labels.begin() + axis);
    }
  }

  template <class Predicate>
  void sum_out(Predicate is_dropped) {
    Shape axes;
    for (std::int64_t axis = 0; axis < std::ssize(labels); ++axis) {
      if (is_dropped(labels[axis], value.shape(axis))) axes.push_back(axis);
    }
    if (axes.empty()) return;
    labels = pick_axes(labels, other_axes(axes, value.ndim()));
    value = sum(value, axes);
  }
};

/// `needed` has the labels of the result and of the later operands.
Term multiply(Term a, Term b, const Labels& needed) {
  for (const auto& [own, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    own->sum_out([&, other = other](std::int64_t label, std::int64_t extent) {
      const std::int64_t twin = axis_of(other->labels, label);
      // An extent of 1 broadcasts, which is the same as not having that axis.
      return twin < 0 ? axis_of(needed, label) < 0 : extent == 1 && other->value.shape(twin) != 1;
    });
  }
  DotGeneralConfig config;
  Labels batch;
  Labels free;
  for (std::int64_t axis = 0; const std::int64_t label : a.labels) {
    const std::int64_t twin = axis_of(b.labels, label);
    const bool is_batch = axis_of(needed, label) >= 0;
    if (twin >= 0) {
      (is_batch ? config.lhs_batch : config.lhs_contracting).push_back(axis);
      (is_batch ? config.rhs_batch : config.rhs_contracting).push_back(twin);
    }
    if (twin < 0 || is_batch) (twin < 0 ? free : batch).push_back(label);
    ++axis;
  }
  std::ranges::copy_if(b.labels, std::back_inserter(free),
                       [&](std::int64_t label) { return axis_of(a.labels, label) < 0; });
  batch.insert(batch.end(), free.begin(), free.end());
  return {dot_general(a.value, b.value, config), batch};
}

/// With no arrow, the result has the ellipsis and then the letters that occur once, in order.
Subscripts result_subscripts(const std::string& operands, const std::optional<std::string>& given) {
  std::string once;
  std::ranges::copy_if(operands, std::back_inserter(once), [&](unsigned char c) {
    return std::isalpha(c) != 0 && std::ranges::count(operands, c) == 1;
  });
  std::ranges::sort(once);
  Subscripts result(given.value_or("..." + once));
  for (const std::int64_t letter : result.letters) {
    if (std::ranges::count(result.letters, letter) != 1 ||
        std::ranges::count(operands, letter) == 0)
      fail(ErrorKind::argument, "its equation's result repeats a letter, or has one of no operand");
  }
  return result;
}

Tensor einsum(const Tensors& inputs, const std::vector<Subscripts>& operands,
              const Subscripts& result) {
  std::vector<Term> terms;
  std::int64_t ellipsis_axes = 0;
  for (std::size_t i = 0; const Tensor& input : inputs) {
    const std::int64_t unnamed = input.ndim() - std::ssize(operands[i].letters);
    terms.push_back({as_dtype(input, compute_dtype(input.dtype())), operands[i].labels(unnamed)});
    if (std::ssize(terms.back().labels) != input.ndim())
      fail(ErrorKind::rank, "input ", i, " is ", input.shape(),
           ", which does not fit its equation");
    terms.back().merge_repeated_labels();
    ellipsis_axes = std::max(ellipsis_axes, unnamed);
    ++i;
  }
  const Labels wanted = result.labels(ellipsis_axes);
  Term total = terms[0];
  for (std::size_t next = 1; next < terms.size(); ++next) {
    Labels needed = wanted;
    for (const Term& later : std::span(terms).subspan(next + 1))
      needed.insert(needed.end(), later.labels.begin(), later.labels.end());
    total = multiply(total, terms[next], needed);
  }
  total.sum_out([&](std::int64_t label, std::int64_t) { return axis_of(wanted, label) < 0; });
  Shape order;
  for (const std::int64_t label : wanted) order.push_back(axis_of(total.labels, label));
  return as_dtype(transpose(total.value, order), inputs[0].dtype());
}

}  // namespace

Kernel read_einsum(NodeReader& node) {
  std::string equation = boost::erase_all_copy(node.required<std::string>("equation"), " ");
  std::optional<std::string> after_arrow;
  if (const std::size_t arrow = equation.find("->"); arrow != std::string::npos) {
    after_arrow = equation.substr(arrow + 2);
    equation.resize(arrow);
  }
  std::vector<std::string> parts;
  boost::split(parts, equation, [](char c) { return c == ','; });
  if (parts.size() != node.def.inputs.size())
    fail(ErrorKind::arity, "its equation has ", parts.size(), " operands for ",
         node.def.inputs.size(), " inputs");
  const std::vector<Subscripts> operands(parts.begin(), parts.end());
  return [operands, result = result_subscripts(equation, after_arrow)](const Arguments& in) {
    return einsum(in.all(), operands, result);
  };
}

}  // namespace tl::onnx
